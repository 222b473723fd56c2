#include "common/formats/weights.h"

#include <absl/strings/numbers.h>

#include "common/base/checksum.h"
#include "common/base/status.h"
#include "common/formats/safetensors.h"

namespace dreamweir {
namespace {

// An export of version 2 may hold what a reader of version 1 would pass over: a normalizer.
int64_t FormatVersion(bool is_export) { return is_export ? 2 : 1; }

uint32_t ChecksumOfAll(const Weights& weights) {
  return Checksum(
      absl::StrCat(weights.updates, " ", weights.env_steps, weights.settings, weights.spaces,
                   weights.dream_steps == 0 ? "" : absl::StrCat(" ", weights.dream_steps)),
      Checksum(weights.arrays));
}

absl::StatusOr<int64_t> Number(const Safetensors& file, const std::string& key) {
  const auto found = file.metadata.find(key);
  int64_t number = 0;
  if (found != file.metadata.end() && absl::SimpleAtoi(found->second, &number)) return number;
  return absl::DataLossError(absl::StrCat("the metadata has no ", key));
}

}  // namespace

uint32_t Checksum(const Arrays& arrays) {
  uint32_t checksum = 0;
  for (const auto& [name, array] : arrays) {
    checksum = Checksum(array.bytes(), Checksum(name + array.type().ToString(), checksum));
  }
  return checksum;
}

std::string EncodeWeights(const Weights& weights) {
  std::map<std::string, std::string> metadata = {
      {"format_version", absl::StrCat(FormatVersion(!weights.settings.empty()))},
      {"crc32c", absl::StrCat(ChecksumOfAll(weights))},
      {"updates", absl::StrCat(weights.updates)},
      {"env_steps", absl::StrCat(weights.env_steps)}};
  if (!weights.settings.empty())
    metadata.insert({{"settings", weights.settings}, {"spaces", weights.spaces}});
  if (weights.dream_steps != 0) metadata["dream_steps"] = absl::StrCat(weights.dream_steps);
  return EncodeSafetensors(weights.arrays, metadata);
}

absl::StatusOr<Weights> DecodeWeights(std::string_view bytes) {
  DW_ASSIGN_OR_RETURN(Safetensors file, DecodeSafetensors(bytes));
  DW_ASSIGN_OR_RETURN(const int64_t version, Number(file, "format_version"));
  if (version > FormatVersion(file.metadata.contains("settings"))) {
    return absl::FailedPreconditionError(
        absl::StrCat("format version ", version, " needs a later release of Dreamweir"));
  }
  if (version < 1) return absl::DataLossError(absl::StrCat("there is no format version ", version));
  Weights weights{.arrays = std::move(file.arrays),
                  .settings = file.metadata["settings"],
                  .spaces = file.metadata["spaces"]};
  DW_ASSIGN_OR_RETURN(weights.updates, Number(file, "updates"));
  DW_ASSIGN_OR_RETURN(weights.env_steps, Number(file, "env_steps"));
  weights.dream_steps = Number(file, "dream_steps").value_or(0);
  DW_ASSIGN_OR_RETURN(const int64_t checksum, Number(file, "crc32c"));
  if (checksum != ChecksumOfAll(weights)) return absl::DataLossError("the checksum does not match");
  return weights;
}

absl::StatusOr<Weights> ReadWeights(const Path& path) {
  DW_ASSIGN_OR_RETURN(const std::string start, ReadFile(path, 0, sizeof(uint64_t)));
  DW_RETURN_IF_ERROR(Annotate(CheckSafetensorsStart(start), path.string()));
  DW_ASSIGN_OR_RETURN(const std::string bytes, ReadFile(path));
  return Annotate(DecodeWeights(bytes), path.string());
}

}  // namespace dreamweir
