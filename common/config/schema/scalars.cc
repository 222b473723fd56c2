#include "common/config/schema/scalars.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <spdlog/fmt/fmt.h>
#include <yaml-cpp/yaml.h>

#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>
#include <utility>

#include "common/base/text.h"
#include "common/config/schema/free_form.h"

namespace dreamweir::config {
namespace {

constexpr std::string_view kUnlimited = "unlimited";

std::optional<int64_t> Whole(std::optional<double> number) {
  if (!number || *number != std::floor(*number) || std::abs(*number) >= 0x1p63) return std::nullopt;
  return static_cast<int64_t>(*number);
}

std::optional<int64_t> ParseInteger(std::string_view text) {
  int64_t exact = 0;
  if (absl::SimpleAtoi(absl::StrReplaceAll(text, {{"_", ""}}), &exact)) return exact;
  return Whole(ParseNumber(text));
}

// 2GiB and 2Gi count in 1024s; 2 GB and 2G in 1000s.
std::optional<int64_t> ParseBytes(std::string_view text) {
  std::string lower = absl::AsciiStrToLower(text);
  if (lower.ends_with('b')) lower.pop_back();
  const bool binary = lower.ends_with('i');
  if (binary) lower.pop_back();
  const size_t power = lower.empty() ? 0 : std::string_view("kmgt").find(lower.back()) + 1;
  if (power == 0) return binary ? std::nullopt : ParseInteger(lower);
  lower.pop_back();
  const std::optional<double> count = ParseNumber(lower);
  if (!count) return std::nullopt;
  return Whole(std::round(*count * std::pow(binary ? 1024 : 1000, power)));
}

std::string FormatString(std::string_view text) {
  YAML::Emitter emitter;
  emitter << std::string(text);
  return emitter.c_str();
}

bool IsTextList(const Field& field) {
  return field.is_repeated() && field.cpp_type() == Field::CPPTYPE_STRING;
}

}  // namespace

std::optional<double> ParseNumber(std::string_view text) {
  double number = 0;
  if (!absl::SimpleAtod(absl::StrReplaceAll(text, {{"_", ""}}), &number)) return std::nullopt;
  return std::isfinite(number) ? std::optional(number) : std::nullopt;
}

std::optional<bool> ParseBool(std::string_view text) {
  const std::string lower = absl::AsciiStrToLower(text);
  if (lower == "true" || lower == "yes" || lower == "on") return true;
  if (lower == "false" || lower == "no" || lower == "off") return false;
  return std::nullopt;
}

std::string FormatNumber(double number) { return fmt::format("{}", number); }

std::string_view DescribeType(const Field& field) {
  if (IsFreeFormList(field)) return "a list";
  if (IsSection(field) || IsFreeForm(field)) return "a mapping of keys to values";
  if (IsTextList(field)) return "a list of names";
  if (field.is_repeated()) return "a list of whole numbers";
  if (SettingOf(field).bytes()) return "a size such as 2GiB";
  if (SettingOf(field).unlimited()) return "a number or unlimited";
  switch (field.cpp_type()) {
    case Field::CPPTYPE_BOOL:
      return "true or false";
    case Field::CPPTYPE_DOUBLE:
      return "a number";
    case Field::CPPTYPE_INT32:
    case Field::CPPTYPE_INT64:
      return "a whole number";
    default:
      return "text";
  }
}

bool SetScalar(Message& message, const Field& field, std::string_view text) {
  const google::protobuf::Reflection& reflection = *message.GetReflection();
  switch (field.cpp_type()) {
    case Field::CPPTYPE_BOOL: {
      const std::optional<bool> value = ParseBool(text);
      if (value) reflection.SetBool(&message, &field, *value);
      return value.has_value();
    }
    case Field::CPPTYPE_DOUBLE: {
      const std::optional<double> value = SettingOf(field).unlimited() && text == kUnlimited
                                              ? std::numeric_limits<double>::infinity()
                                              : ParseNumber(text);
      if (value) reflection.SetDouble(&message, &field, *value);
      return value.has_value();
    }
    case Field::CPPTYPE_INT32: {
      const std::optional<int64_t> value = ParseInteger(text);
      if (!value || !std::in_range<int32_t>(*value)) return false;
      const auto narrow = static_cast<int32_t>(*value);
      field.is_repeated() ? reflection.AddInt32(&message, &field, narrow)
                          : reflection.SetInt32(&message, &field, narrow);
      return true;
    }
    case Field::CPPTYPE_INT64: {
      const std::optional<int64_t> value =
          SettingOf(field).bytes() ? ParseBytes(text) : ParseInteger(text);
      if (value) reflection.SetInt64(&message, &field, *value);
      return value.has_value();
    }
    case Field::CPPTYPE_STRING:
      field.is_repeated() ? reflection.AddString(&message, &field, std::string(text))
                          : reflection.SetString(&message, &field, std::string(text));
      return !field.is_repeated() || !text.empty();
    default:
      return false;
  }
}

std::vector<double> NumbersOf(const Message& message, const Field& field) {
  const google::protobuf::Reflection& reflection = *message.GetReflection();
  if (!IsSet(message, field) || IsTextList(field)) return {};
  if (field.is_repeated()) {
    const auto list = reflection.GetRepeatedFieldRef<int32_t>(message, &field);
    return {list.begin(), list.end()};
  }
  switch (field.cpp_type()) {
    case Field::CPPTYPE_DOUBLE:
      return {reflection.GetDouble(message, &field)};
    case Field::CPPTYPE_INT32:
      return {static_cast<double>(reflection.GetInt32(message, &field))};
    case Field::CPPTYPE_INT64:
      return {static_cast<double>(reflection.GetInt64(message, &field))};
    default:
      return {};
  }
}

std::string FormatValue(const Message& message, const Field& field) {
  const google::protobuf::Reflection& reflection = *message.GetReflection();
  if (!IsSet(message, field)) return "null";
  if (IsTextList(field)) {
    const auto list = reflection.GetRepeatedFieldRef<std::string>(message, &field);
    return nlohmann::json(std::vector<std::string>(list.begin(), list.end())).dump();
  }
  if (IsFreeFormList(field)) {
    return FormatFreeForm(google::protobuf::DownCastMessage<google::protobuf::ListValue>(
        reflection.GetMessage(message, &field)));
  }
  if (field.is_repeated()) return "[" + absl::StrJoin(NumbersOf(message, field), ", ") + "]";
  switch (field.cpp_type()) {
    case Field::CPPTYPE_BOOL:
      return reflection.GetBool(message, &field) ? "true" : "false";
    case Field::CPPTYPE_INT64: {
      const int64_t value = reflection.GetInt64(message, &field);
      return SettingOf(field).bytes() ? FormatBytes(value) : absl::StrCat(value);
    }
    case Field::CPPTYPE_STRING:
      return FormatString(reflection.GetString(message, &field));
    case Field::CPPTYPE_MESSAGE:
      return FormatFreeForm(google::protobuf::DownCastMessage<google::protobuf::Struct>(
          reflection.GetMessage(message, &field)));
    default: {
      const double value = NumbersOf(message, field).front();
      const bool unlimited = value == std::numeric_limits<double>::infinity();
      return unlimited ? std::string(kUnlimited) : FormatNumber(value);
    }
  }
}

}  // namespace dreamweir::config
