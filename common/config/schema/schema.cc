#include "common/config/schema/schema.h"

#include "common/base/status.h"

namespace dreamweir::config {
namespace {

absl::Status Walk(const Message& message, const std::string& section, bool resumable,
                  absl::FunctionRef<absl::Status(const Entry&)> visit) {
  for (int i = 0; i < message.GetDescriptor()->field_count(); ++i) {
    const Field& field = *message.GetDescriptor()->field(i);
    if (IsOptional(field) && !IsSet(message, field)) continue;
    const Entry entry{JoinKey(section, field.name()), message, field,
                      resumable || SettingOf(field).resumable()};
    DW_RETURN_IF_ERROR(IsSection(field) ? Walk(message.GetReflection()->GetMessage(message, &field),
                                               entry.key, entry.resumable, visit)
                                        : visit(entry));
  }
  return absl::OkStatus();
}

}  // namespace

const v1::Setting& SettingOf(const Field& field) {
  return field.options().GetExtension(v1::setting);
}

bool IsFreeForm(const Field& field) {
  return field.message_type() == google::protobuf::Struct::descriptor() || IsFreeFormList(field);
}

bool IsFreeFormList(const Field& field) {
  return field.message_type() == google::protobuf::ListValue::descriptor();
}

bool IsSection(const Field& field) { return field.message_type() != nullptr && !IsFreeForm(field); }

bool IsOptional(const Field& field) {
  return field.real_containing_oneof() != nullptr || SettingOf(field).absent_by_default();
}

bool IsSet(const Message& message, const Field& field) {
  return field.is_repeated() ? message.GetReflection()->FieldSize(message, &field) > 0
                             : message.GetReflection()->HasField(message, &field);
}

std::string JoinKey(std::string_view section, std::string_view name) {
  return absl::StrCat(section, section.empty() ? "" : ".", name);
}

absl::Status ForEachEntry(const v1::ExperimentSpec& spec,
                          absl::FunctionRef<absl::Status(const Entry&)> visit) {
  return Walk(spec, "", false, visit);
}

absl::Status Origins::Blame(std::string_view key, std::string_view complaint) const {
  return Locate(InvalidArgument(key, " ", complaint));
}

absl::Status Origins::Locate(const absl::Status& error) const {
  const auto found = places_.find(error.message().substr(0, error.message().find(' ')));
  return found == places_.end() ? error : Annotate(error, found->second);
}

}  // namespace dreamweir::config
