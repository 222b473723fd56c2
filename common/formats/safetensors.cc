#include "common/formats/safetensors.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <nlohmann/json.hpp>

#include "common/base/status.h"

namespace dreamweir {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr uint64_t kLargestHeader = 16 << 20;
// Parsed, each value of a header takes about a hundred bytes.
constexpr int64_t kMostHeaderValues = 1'000'000;
constexpr char kMetadata[] = "__metadata__";

absl::StatusOr<Array> DecodeArray(const nlohmann::json& entry, std::string_view data) {
  const std::string name = entry.at("dtype");
  const DType* dtype = std::ranges::find(kDTypes, name, NameOf);
  if (dtype == std::end(kDTypes)) return InvalidArgument("the type ", name, " is not supported");
  const uint64_t begin = entry.at("data_offsets").at(0);
  const uint64_t end = entry.at("data_offsets").at(1);
  if (begin > end || end > data.size()) return InvalidArgument("its data is cut short");
  return Array::FromBytes({*dtype, entry.at("shape").get<Shape>()},
                          std::string(data.substr(begin, end - begin)));
}

absl::StatusOr<uint64_t> HeaderSize(std::string_view bytes, uint64_t file_size) {
  uint64_t size = 0;
  if (bytes.size() < sizeof(size)) return InvalidArgument("it has no header");
  std::memcpy(&size, bytes.data(), sizeof(size));
  if (size > std::min(file_size - sizeof(size), kLargestHeader))
    return InvalidArgument("its header claims ", size, " bytes");
  return size;
}

absl::Status AsDamage(const absl::Status& status) {
  if (status.ok()) return status;
  return absl::DataLossError(absl::StrCat("not a safetensors file: ", status.message()));
}

absl::StatusOr<Safetensors> Decode(std::string_view bytes) {
  DW_ASSIGN_OR_RETURN(const uint64_t header_size, HeaderSize(bytes, bytes.size()));
  bytes.remove_prefix(sizeof(header_size));
  const std::string_view text = bytes.substr(0, header_size);
  const auto begins_value = [](char one) { return one == '[' || one == '{' || one == ','; };
  if (std::ranges::count_if(text, begins_value) > kMostHeaderValues)
    return InvalidArgument("its header has more than ", kMostHeaderValues, " values");
  const nlohmann::json header = nlohmann::json::parse(text);
  if (!header.is_object()) return InvalidArgument("its header is not a JSON object");
  Safetensors file;
  for (uint64_t total = header_size; const auto& [name, entry] : header.items()) {
    if (name == kMetadata) {
      entry.get_to(file.metadata);
    } else {
      DW_ASSIGN_OR_RETURN(file.arrays[name],
                          Annotate(DecodeArray(entry, bytes.substr(header_size)), name));
      total += file.arrays[name].bytes().size();
      if (total > bytes.size()) return InvalidArgument("its tensors overlap");
    }
  }
  return file;
}

}  // namespace

std::string EncodeSafetensors(const Arrays& arrays,
                              const std::map<std::string, std::string>& metadata) {
  nlohmann::json header = {{kMetadata, metadata}};
  uint64_t size = 0;
  for (const auto& [name, array] : arrays) {
    header[name] = {{"dtype", NameOf(array.type().dtype)},
                    {"shape", array.type().shape},
                    {"data_offsets", {size, size + array.bytes().size()}}};
    size += array.bytes().size();
  }
  std::string text = header.dump();
  text.resize((text.size() + 7) / 8 * 8, ' ');
  const uint64_t header_size = text.size();

  std::string bytes(reinterpret_cast<const char*>(&header_size), sizeof(header_size));
  bytes.reserve(bytes.size() + header_size + size);
  bytes += text;
  for (const auto& [name, array] : arrays) bytes += array.bytes();
  return bytes;
}

absl::StatusOr<Safetensors> DecodeSafetensors(std::string_view bytes) {
  absl::StatusOr<Safetensors> file = CatchExceptions([&] { return Decode(bytes); });
  if (file.ok()) return file;
  return AsDamage(file.status());
}

absl::Status CheckSafetensorsStart(std::string_view start) {
  return AsDamage(HeaderSize(start, std::numeric_limits<uint64_t>::max()).status());
}

}  // namespace dreamweir
