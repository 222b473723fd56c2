#include "common/config/stored/stored_settings.h"

#include <absl/strings/match.h>
#include <spdlog/spdlog.h>

#include "common/base/status.h"
#include "common/config/experiment.h"
#include "common/config/yaml/writer.h"
#include "common/config/yaml/yaml_text.h"
#include "common/data/space_proto.h"

namespace dreamweir::config {
namespace {

absl::StatusOr<std::string> ReadSettingsText(const Path& file) {
  return ReadFile(file, 0, kLargestStoredConfig + 1);
}

// Returns whether `text` is complete. Every run that has a backup wrote settings_version last.
bool IsWhole(const absl::StatusOr<std::string>& text) {
  constexpr char kLastKey[] = "settings_version";
  if (!text.ok()) return false;
  const absl::StatusOr<YAML::Node> tree = ParseYaml(*text, {.is_stored = true});
  if (tree.ok()) return tree->IsMap() && (*tree)[kLastKey] && (*tree)[kLastKey].IsScalar();
  return absl::StrContains(*text, kLastKey) && !absl::StrContains(*text, '\0');
}

absl::StatusOr<Spaces> ReadSpacesFile(const Path& file) {
  DW_ASSIGN_OR_RETURN(const std::string json, ReadSettingsText(file));
  return Annotate(SpacesFromJson(json), file.string());
}

absl::StatusOr<SharedEncoder> ReadEncoderFile(const Path& file) {
  DW_ASSIGN_OR_RETURN(const std::string bytes, ReadFile(file, 0, kLargestEncoder));
  return Annotate(DecodeEncoder(bytes), file.string());
}

// Reads one of the run's files, or its copy if that fails. `what` names it in the warning.
template <typename T>
absl::StatusOr<T> ReadOrTakeCopy(absl::StatusOr<T> (*read)(const Path&), const Path& file,
                                 const Path& copy, std::string_view what) {
  absl::StatusOr<T> own = read(file);
  if (own.ok()) return own;
  absl::StatusOr<T> copied = read(copy);
  if (!copied.ok()) return absl::DataLossError(own.status().message());
  spdlog::warn("taking the {} of {}, since: {}", what, copy.string(), own.status().message());
  return copied;
}

}  // namespace

absl::StatusOr<std::string> ReadStoredSettings(const RunDirectory& run, Purpose purpose) {
  absl::StatusOr<std::string> text = ReadSettingsText(run.config());
  const Path copy = run.backup().config();
  absl::StatusOr<std::string> copied = ReadSettingsText(copy);
  if (text == copied || !IsWhole(copied)) return text;
  absl::Status fault = absl::DataLossError(run.config().string() + " is missing or damaged");
  if (IsWhole(text)) {
    fault = ParseStoredExperiment(*text, run.config().string()).status();
    if (fault.ok()) return text;
    if (purpose == Purpose::kResuming) {
      return InvalidArgument(fault.message(), "\nCorrect it, or copy ", copy.string(),
                             " over it, which has the settings of the last start");
    }
  }
  spdlog::warn("taking the settings of {}, since: {}", copy.string(), fault.message());
  return copied;
}

absl::StatusOr<Spaces> ReadStoredSpaces(const RunDirectory& run) {
  return ReadOrTakeCopy(ReadSpacesFile, run.spaces(), run.backup().spaces(), "spaces");
}

absl::Status WriteStoredSettings(const RunDirectory& run, const v1::ExperimentSpec& spec) {
  if (const auto before = ReadSettingsText(run.config());
      before.ok() && !ParseStoredExperiment(*before, "").ok())
    DW_RETURN_IF_ERROR(WriteFileAtomically(run.config().concat(".damaged"), *before));
  const std::string text = ToYaml(spec);
  DW_RETURN_IF_ERROR(WriteFileAtomically(run.config(), text));
  return WriteFileAtomically(run.backup().config(), text);
}

absl::Status WriteStoredSpaces(const RunDirectory& run, const Spaces& spaces) {
  const std::string json = SpacesToJson(spaces);
  DW_RETURN_IF_ERROR(WriteFileAtomically(run.spaces(), json));
  return WriteFileAtomically(run.backup().spaces(), json);
}

absl::StatusOr<SharedEncoder> ReadStoredEncoder(const RunDirectory& run) {
  return ReadOrTakeCopy(ReadEncoderFile, run.encoder(), run.backup().encoder(), "encoder");
}

absl::Status WriteStoredEncoder(const RunDirectory& run, const UserEncoder& encoder) {
  const std::string bytes = EncodeEncoder(encoder);
  DW_RETURN_IF_ERROR(MakeDirectories(run.backup().root()));
  DW_RETURN_IF_ERROR(WriteFileAtomically(run.encoder(), bytes));
  return WriteFileAtomically(run.backup().encoder(), bytes);
}

}  // namespace dreamweir::config
