#include "tests/fuzz/readers.h"

#include <absl/log/absl_check.h>
#include <absl/strings/str_split.h>
#include <spdlog/spdlog.h>

#include <nlohmann/json.hpp>

#include "common/config/experiment.h"
#include "common/config/yaml/writer.h"
#include "common/formats/dreamer_files.h"
#include "common/formats/npy.h"
#include "common/formats/safetensors.h"
#include "common/formats/weights.h"
#include "common/replay/columns.h"
#include "common/replay/storage/stored_episodes.h"
#include "common/replay/table/table.h"

namespace dreamweir::test {
namespace {

// What is accepted reads back the same.
bool Config(std::string_view bytes) {
  const auto spec = config::ParseExperiment(std::string(bytes), "fuzz");
  if (!spec.ok()) return false;
  const std::string written = config::ToYaml(*spec);
  const auto again = config::ParseExperiment(written, "fuzz");
  ABSL_CHECK(again.ok() && config::ToYaml(*again) == written) << again.status() << written;
  return nlohmann::json::accept(config::ToJson(*spec));
}

bool Tensors(std::string_view bytes) {
  DecodeWeights(bytes).IgnoreError();
  return DecodeSafetensors(bytes).ok();
}

bool Npy(std::string_view bytes) {
  const absl::StatusOr<Array> array = DecodeNpy(std::string(bytes));
  if (!array.ok()) return false;
  ABSL_CHECK(DecodeNpy(EncodeNpy(*array)).value().bytes() == array->bytes());
  return true;
}

bool Npz(std::string_view bytes) {
  const TemporaryDirectory directory;
  ABSL_CHECK_OK(AppendToFile(directory / "a.npz", bytes));
  const auto take = [](const Episode& /*episode*/) { return absl::OkStatus(); };
  ReadDreamerV2({directory / "a.npz"}, take).IgnoreError();
  ReadDreamerV3({directory / "a.npz"}, /*keep_parts=*/true, take).IgnoreError();
  return ReadNpz(directory / "a.npz").ok();
}

replay::Table::Options TableOptions(size_t variant) {
  return {.capacity = 1 << 16,
          .selector = {static_cast<replay::Selector::Kind>(variant % 4), 0.9, 100}};
}

// As a learner does, and as a client that leaves decompression to the shard.
void ReadBack(replay::Table& table) {
  for (const bool keep_compressed : {true, false}) {
    v1::SampleRequest request;
    request.set_count(2);
    request.set_keep_compressed(keep_compressed);
    request.mutable_window()->set_length(2);
    const auto decode = [](const v1::SampleResponse& response) {
      for (const auto& [name, column] : response.columns()) {
        const absl::StatusOr<ArrayType> type = replay::TypeOf(column);
        if (!type.ok() || type->bytes() > 1 << 20) continue;
        Array array(*type);
        replay::Decompressor().Decode(column, array.values<char>()).IgnoreError();
      }
      return true;
    };
    table.Sample(request, decode).IgnoreError();
  }
}

// An AppendRequest.
bool Chunks(std::string_view bytes) {
  v1::AppendRequest request;
  if (!request.ParseFromString(bytes)) return false;
  replay::Table table(TableOptions(bytes.size()));
  const bool stored = table.Append(request).ok();
  table.Append(request).IgnoreError();
  ReadBack(table);
  return stored;
}

// As a file, and also as records with the right checksums, which chance would never give.
bool Segments(std::string_view bytes) {
  spdlog::set_level(spdlog::level::off);
  const TemporaryDirectory directory;
  ABSL_CHECK_OK(AppendToFile(directory / "rows-000000000001.segment", bytes));
  for (const char* name : {"rows", "priorities"}) {
    replay::SegmentLog log(directory.path(), name, 1 << 20);
    if (!log.Load([](std::string_view /*record*/) { return 0; }).ok()) return false;
    for (const std::string_view record : absl::StrSplit(bytes, absl::MaxSplits("\xfe\xfe", 8)))
      log.Append(absl::Cord(record), 0).IgnoreError();
  }
  replay::ReadStoredEpisodes({directory.path()}, /*keep_parts=*/true, [](const Arrays& /*rows*/) {
    return absl::OkStatus();
  }).IgnoreError();
  replay::Table table(TableOptions(bytes.size()));
  if (!table.KeepIn({.directory = directory.path()}).ok()) return false;
  ReadBack(table);
  return table.Describe().rows() > 0;
}

}  // namespace

const std::map<std::string, bool (*)(std::string_view)>& Readers() {
  static const std::map<std::string, bool (*)(std::string_view)> readers = {
      {"config", Config}, {"safetensors", Tensors}, {"npy", Npy},
      {"npz", Npz},       {"chunks", Chunks},       {"segments", Segments}};
  return readers;
}

}  // namespace dreamweir::test
