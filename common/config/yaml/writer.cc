#include "common/config/yaml/writer.h"

#include <absl/strings/str_cat.h>

#include <nlohmann/json.hpp>

#include "common/config/schema/scalars.h"
#include "common/config/schema/schema.h"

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

// It is written as text, since a JSON library would round a free-form integer beyond 64 bits.
std::string SectionToJson(const Message& message, const std::string& indent) {
  const google::protobuf::Reflection& reflection = *message.GetReflection();
  std::string items;
  for (const Field* field : SetFields(message)) {
    std::string value;
    if (IsSection(*field)) {
      value = SectionToJson(reflection.GetMessage(message, field), indent + "  ");
    } else if (field->cpp_type() == Field::CPPTYPE_STRING && !field->is_repeated()) {
      value = nlohmann::json(reflection.GetString(message, field)).dump();
    } else if (field->cpp_type() == Field::CPPTYPE_INT64) {
      value = absl::StrCat(reflection.GetInt64(message, field));
    } else {
      value = FormatValue(message, *field);
      if (!nlohmann::json::accept(value)) value = nlohmann::json(value).dump();  // unlimited
    }
    absl::StrAppend(&items, items.empty() ? "\n" : ",\n", indent, "  \"", field->name(),
                    "\": ", value);
  }
  return items.empty() ? "{}" : absl::StrCat("{", items, "\n", indent, "}");
}

}  // namespace

std::string ToYaml(const v1::ExperimentSpec& spec) { return SectionToYaml(spec, ""); }

std::string ToJson(const v1::ExperimentSpec& spec) { return SectionToJson(spec, "") + "\n"; }

}  // namespace dreamweir::config
