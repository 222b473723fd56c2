#include "tools/bench/cpp/replay_load.h"

#include <algorithm>
#include <random>

#include "common/replay/client/replay_sampler.h"

namespace dreamweir::bench {
namespace {

// Of random rows for a column.
constexpr int64_t kPoolRows = 4096;

// For each column, the rows to send, round and round.
absl::StatusOr<Arrays> MakePool(const v1::ExperimentSpec& spec, const Spaces& spaces,
                                const Path& frames) {
  Arrays pool = BlankRows(spaces, kPoolRows);
  for (const auto& [name, action] : spaces.actions)
    pool.emplace(column::Action(name), action.type.Times(kPoolRows));
  std::mt19937_64 random(spec.seed());
  bool has_image = false;
  for (auto& [name, column] : pool) {
    std::ranges::generate(column.values<uint64_t>(), std::ref(random));
    const ArrayType row = column.type().Row();
    if (frames.empty() || !IsByteImage(row)) continue;
    has_image = true;
    DW_ASSIGN_OR_RETURN(std::string bytes, ReadFile(frames));
    const int64_t count = std::max<int64_t>(1, std::ssize(bytes) / row.bytes());
    DW_ASSIGN_OR_RETURN(
        column, Annotate(Array::FromBytes(row.Times(count), std::move(bytes)), frames.string()));
  }
  if (!frames.empty() && !has_image)
    return InvalidArgument("--frames needs an environment with images");
  return pool;
}

// The steps of a batch of environments, each of which goes through its own part of the pool.
std::vector<Arrays> StepsOf(const Arrays& pool, int64_t envs) {
  int64_t rows = 0;
  for (const auto& [name, column] : pool) rows = std::max(rows, column.rows());
  std::vector<Arrays> steps(std::max<int64_t>(1, rows / envs));
  for (int64_t t = 0; t < std::ssize(steps); ++t) {
    for (const auto& [name, column] : pool) {
      Array& step = steps[t][name] = Array(column.type().Row().Times(envs));
      for (int64_t env = 0; env < envs; ++env) {
        std::ranges::copy(column.row<char>((env * std::ssize(steps) + t) % column.rows()),
                          step.row<char>(env).begin());
      }
    }
  }
  return steps;
}

}  // namespace

absl::StatusOr<std::vector<Arrays>> MakeSteps(const v1::ExperimentSpec& spec, const Spaces& spaces,
                                              const Path& frames) {
  DW_ASSIGN_OR_RETURN(const Arrays pool, MakePool(spec, spaces, frames));
  return StepsOf(pool, spec.actors().envs());
}

Work Reading(const v1::ExperimentSpec& spec, const LocalShards& servers) {
  return [&](int thread, std::atomic<int64_t>& steps, const std::stop_token& stop) -> absl::Status {
    const int64_t length = spec.learners().sequence_length();
    replay::ReplaySampler sampler(servers.Connect(), "", replay::MakeWindow(0, length), thread);
    replay::ReplaySampler::Sequences batch;
    std::vector<float> priorities(spec.learners().batch_size());
    for (std::mt19937 random(thread); !stop.stop_requested();
         steps += length * std::ssize(priorities)) {
      DW_ASSIGN_OR_RETURN(const bool drawn,
                          sampler.Sample(spec.learners().batch_size(), batch, stop));
      if (!drawn)
        return InvalidArgument("the shards hold no whole sequence; raise replay.capacity");
      if (spec.replay().selector() != "prioritized") continue;
      for (float& priority : priorities)
        priority = std::uniform_real_distribution<float>(0.1, 2)(random);
      DW_RETURN_IF_ERROR(sampler.UpdatePriorities(batch.keys, priorities, stop));
    }
    return absl::OkStatus();
  };
}

}  // namespace dreamweir::bench
