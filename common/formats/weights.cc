#include "common/formats/weights.h"

#include <absl/strings/numbers.h>
#include <absl/strings/strip.h>

#include <bit>
#include <cstring>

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

uint16_t HalfAt(const Array& rounded, size_t index) {
  uint16_t half = 0;
  std::memcpy(&half, rounded.bytes().data() + 2 * index, sizeof(half));
  return half;
}

bool HasNonFiniteHalf(const Array& rounded) {
  constexpr uint16_t kExponent = 0x7f80;
  bool found = false;
  for (size_t i = 0, count = rounded.bytes().size() / 2; i < count; ++i)
    found |= (HalfAt(rounded, i) & kExponent) == kExponent;
  return found;
}

}  // namespace

absl::Status WidenRounded(Arrays& arrays) {
  for (auto entry = arrays.lower_bound(std::string(kRoundedPrefix));
       entry != arrays.end() && entry->first.starts_with(kRoundedPrefix);) {
    const auto rounded = arrays.extract(entry++);
    ArrayType type = rounded.mapped().type();
    if (type.dtype != DType::kUint8 || type.shape.empty() || type.shape.back() % 2 != 0)
      return absl::DataLossError(absl::StrCat(rounded.key(), " cannot be ", type.ToString()));
    type.dtype = DType::kFloat32;
    type.shape.back() /= 2;
    Array wide(type);
    for (size_t i = 0; float& value : wide.values<float>())
      value = std::bit_cast<float>(uint32_t{HalfAt(rounded.mapped(), i++)} << 16);
    arrays.emplace(rounded.key().substr(kRoundedPrefix.size()), std::move(wide));
  }
  return absl::OkStatus();
}

absl::Status CheckFinite(const Weights& weights) {
  for (const auto& [key, array] : weights.arrays) {
    std::string_view name = key;
    if (absl::ConsumePrefix(&name, kRoundedPrefix) ? HasNonFiniteHalf(array)
                                                   : FindNonFinite(array).has_value()) {
      return absl::OutOfRangeError(absl::StrCat(
          "training diverged: ", name, " is not finite after ", weights.updates, " updates"));
    }
  }
  return absl::OkStatus();
}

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
