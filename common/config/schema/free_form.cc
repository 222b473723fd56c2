#include "common/config/schema/free_form.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/strip.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>

#include "common/config/schema/scalars.h"

namespace dreamweir::config {
namespace {

using google::protobuf::Struct;
using google::protobuf::Value;

constexpr char kNumberKey[] = "$number";
constexpr double kLeastInexact = 0x1p53;

bool IsExactInteger(double number) {
  return number == std::floor(number) && std::abs(number) < kLeastInexact;
}

// Returns a number that is written as digits alone in JSON's form, or else nothing.
std::optional<std::string> AsInteger(const std::string& text) {
  const std::string bare = absl::StrReplaceAll(text, {{"_", ""}});
  std::string_view digits = absl::StripPrefix(bare, "+");
  const bool is_negative = absl::ConsumePrefix(&digits, "-");
  if (digits.empty() || !std::ranges::all_of(digits, absl::ascii_isdigit)) return std::nullopt;
  digits.remove_prefix(std::min(digits.find_first_not_of('0'), digits.size() - 1));
  return absl::StrCat(is_negative ? "-" : "", digits);
}

Value AsText(const std::string& number) {
  Value value;
  (*value.mutable_struct_value()->mutable_fields())[kNumberKey].set_string_value(number);
  return value;
}

// Returns the text of a number that is kept as such, or else null.
const std::string* TextOf(const Value& value) {
  const auto& fields = value.struct_value().fields();
  if (fields.size() != 1 || !fields.contains(kNumberKey)) return nullptr;
  const std::string& text = fields.at(kNumberKey).string_value();
  return ParseNumber(text) && nlohmann::json::accept(text) ? &text : nullptr;
}

std::string Quote(const std::string& text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::string Format(const Value& value) {
  if (const std::string* text = TextOf(value)) return *text;
  switch (value.kind_case()) {
    case Value::kNumberValue:
      return IsExactInteger(value.number_value())
                 ? absl::StrCat(static_cast<int64_t>(value.number_value()))
                 : nlohmann::json(value.number_value()).dump();
    case Value::kStringValue:
      return Quote(value.string_value());
    case Value::kBoolValue:
      return value.bool_value() ? "true" : "false";
    case Value::kStructValue:
      return FormatFreeForm(value.struct_value());
    case Value::kListValue:
      return FormatFreeForm(value.list_value());
    default:
      return "null";
  }
}

// Calls `change` on each number, however it is kept.
void ChangeNumbers(Value& value, void (*change)(Value&)) {
  if (value.has_number_value() || TextOf(value) != nullptr) {
    change(value);
  } else if (value.has_struct_value()) {
    for (auto& [key, inner] : *value.mutable_struct_value()->mutable_fields())
      ChangeNumbers(inner, change);
  } else if (value.has_list_value()) {
    for (Value& inner : *value.mutable_list_value()->mutable_values()) ChangeNumbers(inner, change);
  }
}

void Round(Value& number) {
  if (const std::string* text = TextOf(number)) number.set_number_value(ParseNumber(*text).value());
}

void SpellOutIfLarge(Value& number) {
  const double value = number.number_value();
  if (std::isfinite(value) && std::abs(value) >= kLeastInexact)
    number = AsText(absl::StrFormat("%.0f", value));
}

}  // namespace

Value ParseArgument(const std::string& text) {
  Value value;
  if (const std::optional<double> number = ParseNumber(text)) {
    if (!IsExactInteger(*number)) {
      if (const std::optional<std::string> integer = AsInteger(text)) return AsText(*integer);
    } else if (text.find('.') != std::string::npos) {
      return AsText(nlohmann::json(*number).dump());
    }
    value.set_number_value(*number);
  } else if (const std::optional<bool> flag = ParseBool(text)) {
    value.set_bool_value(*flag);
  } else {
    value.set_string_value(text);
  }
  return value;
}

Value ParseVerbatim(const std::string& text) {
  constexpr size_t kMostDigits = 9;
  if (text == "true" || text == "false" ||
      (text.size() <= kMostDigits && text != "-0" && AsInteger(text) == text))
    return ParseArgument(text);
  Value value;
  value.set_string_value(text);
  return value;
}

std::string FormatFreeForm(const Struct& mapping) {
  std::map<std::string, std::string> items;
  for (const auto& [key, value] : mapping.fields()) items[key] = Quote(key) + ":" + Format(value);
  const auto append = [](std::string* text, const auto& item) { *text += item.second; };
  return absl::StrCat("{", absl::StrJoin(items, ",", append), "}");
}

std::string FormatFreeForm(const google::protobuf::ListValue& list) {
  const auto append = [](std::string* text, const Value& one) { *text += Format(one); };
  return absl::StrCat("[", absl::StrJoin(list.values(), ",", append), "]");
}

google::protobuf::ListValue& MakeTuple(Value& value) {
  value.Clear();
  return *(*value.mutable_struct_value()->mutable_fields())["$tuple"].mutable_list_value();
}

void RoundNumbers(Struct& mapping) {
  for (auto& [key, value] : *mapping.mutable_fields()) ChangeNumbers(value, Round);
}

void MakeWholeNumbersIntegers(Struct& mapping) {
  for (auto& [key, value] : *mapping.mutable_fields()) ChangeNumbers(value, SpellOutIfLarge);
}

}  // namespace dreamweir::config
