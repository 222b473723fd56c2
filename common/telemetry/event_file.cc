#include "common/telemetry/event_file.h"

#include <absl/time/clock.h>
#include <google/protobuf/struct.pb.h>
#include <google/protobuf/unknown_field_set.h>
#include <google/protobuf/util/json_util.h>

#include <bit>

#include "common/base/checksum.h"
#include "common/base/status.h"

namespace dreamweir::telemetry {
namespace {

using Fields = google::protobuf::UnknownFieldSet;

// These are field numbers in TensorBoard's messages, each named after its message.
constexpr int kEventWallTime = 1, kEventStep = 2, kEventFileVersion = 3, kEventSummary = 5;
constexpr int kSummaryValue = 1, kValueTag = 1, kValueNumber = 2, kValueImage = 4;
constexpr int kValueMetadata = 9, kMetadataPlugin = 1, kPluginName = 1, kPluginContent = 2;
constexpr int kImageHeight = 1, kImageWidth = 2, kImageChannels = 3, kImageFile = 4;
constexpr int kHparamsSessionStart = 3, kSessionHparams = 1, kMapKey = 1, kMapValue = 2;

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

// Messages merge when they are concatenated, so fields can be joined with +.
std::string Field(int number, const std::string& payload) {
  Fields fields;
  fields.AddLengthDelimited(number, payload);
  return Serialize(fields);
}

// TensorBoard sorts and filters numbers and booleans. Anything else is text to it.
google::protobuf::Value HyperparameterOf(const std::string& text) {
  google::protobuf::Value value;
  if (!google::protobuf::util::JsonStringToMessage(text, &value).ok() ||
      !(value.has_number_value() || value.has_bool_value() || value.has_string_value()))
    value.set_string_value(text);
  return value;
}

}  // namespace

std::string TagOf(const std::string& metric) {
  static const std::map<std::string, std::string> kTags = {
      {"eval_return", ""},          // It equals eval/episode_reward.
      {"loss/representation", ""},  // It equals loss/dynamics.
      {"eval_length", "eval/episode_length"},
      {"train_return", "train/episode_reward"},
      {"train_length", "train/episode_length"},
      {"dream_return", "dream/episode_reward"},
      {"env_frames", "progress/env_frames"},
      {"dream_steps", "progress/dream_steps"},
      {"model_updates", "progress/model_updates"},
      {"env_steps_per_second", "speed/env_steps_per_second"},
      {"updates_per_second", "speed/updates_per_second"}};
  if (const auto found = kTags.find(metric); found != kTags.end()) return found->second;
  return metric.find('/') == std::string::npos ? "learner/" + metric : metric;
}

EventFile::EventFile(const Path& directory)
    : path_(directory /
            absl::StrCat("events.out.tfevents.", absl::ToUnixSeconds(absl::Now()), ".dreamweir")) {}

absl::Status EventFile::WriteSummary(int64_t step, const std::string& summary) {
  if (!begun_)
    DW_RETURN_IF_ERROR(AppendToFile(path_, EventRecord(0, kEventFileVersion, "brain.Event:2")));
  begun_ = true;
  return AppendToFile(path_, EventRecord(step, kEventSummary, summary));
}

absl::Status EventFile::WriteSettings(const std::map<std::string, std::string>& settings) {
  std::string session;
  for (const auto& [key, text] : settings) {
    session +=
        Field(kSessionHparams,
              Field(kMapKey, key) + Field(kMapValue, HyperparameterOf(text).SerializeAsString()));
  }
  const std::string plugin =
      Field(kPluginName, "hparams") + Field(kPluginContent, Field(kHparamsSessionStart, session));
  return WriteSummary(
      0, Field(kSummaryValue, Field(kValueTag, "_hparams_/session_start_info") +
                                  Field(kValueMetadata, Field(kMetadataPlugin, plugin))));
}

absl::Status EventFile::WriteScalars(int64_t step, const std::map<std::string, double>& values) {
  std::string summary;
  for (const auto& [name, number] : values) {
    const std::string tag = TagOf(name);
    if (tag.empty()) continue;
    Fields value;
    value.AddLengthDelimited(kValueTag, tag);
    value.AddFixed32(kValueNumber, std::bit_cast<uint32_t>(static_cast<float>(number)));
    summary += Field(kSummaryValue, Serialize(value));
  }
  return WriteSummary(step, summary);
}

absl::Status EventFile::WriteGif(int64_t step, const std::string& tag, const std::string& gif) {
  constexpr size_t kWidthAt = 6, kHeightAt = 8;
  if (!gif.starts_with("GIF") || gif.size() < kHeightAt + 2)
    return InvalidArgument(tag, " is no GIF");
  const auto side = [&](size_t at) {
    return static_cast<uint8_t>(gif[at]) + 256 * static_cast<uint8_t>(gif[at + 1]);
  };
  Fields image;
  image.AddVarint(kImageHeight, side(kHeightAt));
  image.AddVarint(kImageWidth, side(kWidthAt));
  image.AddVarint(kImageChannels, 3);
  image.AddLengthDelimited(kImageFile, gif);
  return WriteSummary(
      step, Field(kSummaryValue, Field(kValueTag, tag) + Field(kValueImage, Serialize(image))));
}

}  // namespace dreamweir::telemetry
