#include "common/telemetry/scalar_log.h"

#include <absl/time/clock.h>
#include <google/protobuf/unknown_field_set.h>

#include <bit>
#include <nlohmann/json.hpp>

#include "common/base/checksum.h"
#include "common/base/status.h"

namespace dreamweir::telemetry {
namespace {

using Fields = google::protobuf::UnknownFieldSet;

// Field numbers in TensorBoard's Event, Summary and Summary.Value.
constexpr int kEventWallTime = 1, kEventStep = 2, kEventFileVersion = 3, kEventSummary = 5;
constexpr int kSummaryValue = 1, kValueTag = 1, kValueNumber = 2;

std::string Serialize(const Fields& fields) {
  std::string bytes;
  static_cast<void>(fields.SerializeToString(&bytes));  // Fails only beyond 2 GiB.
  return bytes;
}

template <typename T>
std::string BytesOf(T number) {
  return {reinterpret_cast<const char*>(&number), sizeof(number)};
}

std::string WithChecksum(const std::string& bytes) {
  return bytes + BytesOf<uint32_t>(std::rotr(Checksum(bytes), 15) + 0xa282ead8);
}

// An Event with one payload, framed as a TFRecord.
std::string EventRecord(int64_t step, int field, const std::string& payload) {
  Fields event;
  event.AddFixed64(kEventWallTime,
                   std::bit_cast<uint64_t>(absl::ToDoubleSeconds(absl::Now() - absl::UnixEpoch())));
  event.AddVarint(kEventStep, step);
  event.AddLengthDelimited(field, payload);
  const std::string bytes = Serialize(event);
  return WithChecksum(BytesOf<uint64_t>(bytes.size())) + WithChecksum(bytes);
}

}  // namespace

ScalarLog::ScalarLog(const RunDirectory& run, int start, bool offline)
    : start_(start),
      offline_(offline),
      lines_(run.metrics()),
      events_(run.tensorboard() / absl::StrCat("events.out.tfevents.",
                                               absl::ToUnixSeconds(absl::Now()), ".dreamweir")) {}

absl::Status EndTornLine(const Path& path) {
  std::error_code missing;
  const auto size = std::filesystem::file_size(path, missing);
  if (missing || size == 0) return absl::OkStatus();
  DW_ASSIGN_OR_RETURN(const std::string last, ReadFile(path, static_cast<int64_t>(size) - 1));
  return last == "\n" ? absl::OkStatus() : AppendToFile(path, "\n");
}

absl::Status ScalarLog::Begin() {
  begun_ = true;
  return AppendToFile(events_, EventRecord(0, kEventFileVersion, "brain.Event:2"));
}

absl::Status ScalarLog::Write(const Scalars& scalars) {
  if (!begun_) DW_RETURN_IF_ERROR(Begin());
  DW_RETURN_IF_ERROR(EndTornLine(lines_));  // By a crash, or by a full disk.
  nlohmann::ordered_json line = {{"env_steps", scalars.env_steps},
                                 {"updates", scalars.updates},
                                 {"wall_seconds", scalars.wall_seconds},
                                 {"start", start_}};
  Fields summary;
  for (const auto& [name, number] : scalars.values) {
    line[name] = number;
    Fields value;
    value.AddLengthDelimited(kValueTag, name);
    value.AddFixed32(kValueNumber, std::bit_cast<uint32_t>(static_cast<float>(number)));
    summary.AddLengthDelimited(kSummaryValue, Serialize(value));
  }
  DW_RETURN_IF_ERROR(AppendToFile(lines_, line.dump() + "\n"));
  return AppendToFile(events_, EventRecord(offline_ ? scalars.updates : scalars.env_steps,
                                           kEventSummary, Serialize(summary)));
}

}  // namespace dreamweir::telemetry
