#include "common/config/memory.h"

#include <absl/strings/str_format.h>

#include "common/base/status.h"
#include "common/base/text.h"

namespace dreamweir::config {
namespace {

constexpr double kMiB = 1 << 20;
constexpr double kReplaySlack = 1.15;
constexpr double kShardBytes = 64 * kMiB;
constexpr double kLibTorchBytes = 200 * kMiB;
// What a shard adds to each chunk and each row, with a few columns for the agent.
constexpr double kChunkOverhead = 768;
constexpr double kRowOverhead = 16;

// What depends on the agent.
struct Footprint {
  double parameters = 0;
  double bytes_per_trained_step = 0;
  double state_bytes = 0;
};

// Fitted to the peak resident memory of `dreamweir bench learner`.
Footprint FootprintOf(const v1::DreamerV3Spec& agent, const Spaces& spaces) {
  double pixels = 0;
  for (const auto& [name, type] : spaces.observations)
    pixels += IsImage(type) ? static_cast<double>(type.shape[0] * type.shape[1]) : 0;
  const double features = 1.0 * agent.deter() + 1.0 * agent.latents() * agent.classes();
  const double imagined = features + 12.0 * agent.width() + 2.0 * agent.bins();
  return {.parameters = 20.0 * agent.width() * agent.deter(),
          .bytes_per_trained_step =
              6 * (agent.imagination_horizon() + 1.0) * imagined + 48 * pixels * agent.conv_depth(),
          .state_bytes = 2.0 * agent.deter() + agent.latents()};
}

Footprint FootprintOf(const v1::ExperimentSpec& spec, const Spaces& spaces) {
  return spec.agent().has_dreamer_v3() ? FootprintOf(spec.agent().dreamer_v3(), spaces)
                                       : Footprint();
}

double ReplayBytes(const v1::ReplaySpec& spec) {
  return kReplaySlack * static_cast<double>(spec.capacity()) + kShardBytes * spec.shards();
}

}  // namespace

MemoryNeeds EstimateMemory(const v1::ExperimentSpec& spec, const Spaces& spaces) {
  const Footprint agent = FootprintOf(spec, spaces);
  const double weights = 4 * agent.parameters;
  const double steps = 1.0 * spec.learners().batch_size() * spec.learners().sequence_length();
  // A rank has weights, gradients, two moments, and a copy of three of them to save or restore.
  return {.replay = ReplayBytes(spec.replay()),
          .learners = spec.learners().count() * (kLibTorchBytes + 9 * weights) +
                      steps * agent.bytes_per_trained_step,
          .actors = (spec.actors().count() + 1) * (kLibTorchBytes + 3 * weights)};
}

std::string DescribeMemory(const v1::ExperimentSpec& spec, const Spaces& spaces) {
  const MemoryNeeds needs = EstimateMemory(spec, spaces);
  const int chunk = spec.actors().chunk_length();
  const double rows =
      static_cast<double>(spec.replay().capacity()) / ChunkBytes(spec, spaces, chunk) * chunk;
  const bool images =
      std::ranges::any_of(spaces.observations, [](const auto& one) { return IsImage(one.second); });
  return absl::StrFormat(
      "Needs about %s of memory:\n"
      "  replay    at most %s, once it holds about %s rows%s\n"
      "  learners  about %s\n"
      "  actors    about %s, with the evaluator",
      RoundBytes(needs.total()), RoundBytes(needs.replay), WithCommas(static_cast<int64_t>(rows)),
      images ? ", or more as the images compress" : "", RoundBytes(needs.learners),
      RoundBytes(needs.actors));
}

double ChunkBytes(const v1::ExperimentSpec& spec, const Spaces& spaces, int64_t rows) {
  int64_t row = 0;
  for (const auto& [name, column] : BlankRows(spaces, 1)) row += column.type().bytes();
  for (const auto& [name, action] : spaces.actions) row += action.type.bytes();
  return kChunkOverhead + static_cast<double>(rows) * (static_cast<double>(row) + kRowOverhead +
                                                       FootprintOf(spec, spaces).state_bytes);
}

absl::Status CheckReplayFits(const v1::ReplaySpec& spec, const MemoryLimit& limit) {
  if (ReplayBytes(spec) <= static_cast<double>(limit.bytes)) return absl::OkStatus();
  return InvalidArgument("replay.capacity of ", FormatBytes(spec.capacity()), " takes up to ",
                         RoundBytes(ReplayBytes(spec)), " of memory, but ", limit.owner,
                         " has only ", RoundBytes(static_cast<double>(limit.bytes)), "; lower it");
}

}  // namespace dreamweir::config
