#include "common/config/writer.h"

#include <absl/strings/str_cat.h>

#include <nlohmann/json.hpp>

#include "common/config/scalars.h"
#include "common/config/schema.h"

namespace dreamweir::config {
namespace {

std::vector<const Field*> SetFields(const Message& message) {
  std::vector<const Field*> fields;
  message.GetReflection()->ListFields(message, &fields);
  return fields;
}

std::string SectionToYaml(const Message& message, const std::string& indent) {
  std::string text;
  for (const Field* field : SetFields(message)) {
    absl::StrAppend(&text, indent, field->name(), ":");
    if (IsSection(*field)) {
      const std::string inner =
          SectionToYaml(message.GetReflection()->GetMessage(message, field), indent + "  ");
      absl::StrAppend(&text, inner.empty() ? " {}\n" : "\n", inner);
    } else {
      absl::StrAppend(&text, " ", FormatValue(message, *field), "\n");
    }
  }
  return text;
}

nlohmann::ordered_json SectionToJson(const Message& message) {
  const google::protobuf::Reflection& reflection = *message.GetReflection();
  nlohmann::ordered_json object = nlohmann::ordered_json::object();
  for (const Field* field : SetFields(message)) {
    nlohmann::ordered_json& value = object[std::string(field->name())];
    if (IsSection(*field)) {
      value = SectionToJson(reflection.GetMessage(message, field));
    } else if (field->cpp_type() == Field::CPPTYPE_STRING) {
      value = reflection.GetString(message, field);
    } else if (field->cpp_type() == Field::CPPTYPE_INT64) {
      value = reflection.GetInt64(message, field);
    } else if (const std::string text = FormatValue(message, *field);
               nlohmann::json::accept(text)) {
      value = nlohmann::ordered_json::parse(text);
    } else {
      value = text;  // unlimited
    }
  }
  return object;
}

}  // namespace

std::string ToYaml(const v1::ExperimentSpec& spec) { return SectionToYaml(spec, ""); }

std::string ToJson(const v1::ExperimentSpec& spec) { return SectionToJson(spec).dump(2) + "\n"; }

}  // namespace dreamweir::config
