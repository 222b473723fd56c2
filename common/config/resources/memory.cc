#include "common/config/resources/memory.h"

#include <absl/strings/str_format.h>

#include "common/base/status.h"
#include "common/base/text.h"
#include "common/config/agent_rules.h"
#include "common/config/loop_plan.h"
#include "common/config/resources/gpus.h"
#include "common/config/schema/parts.h"

namespace dreamweir::config {
namespace {

constexpr double kMiB = 1 << 20;
constexpr double kReplaySlack = 1.15;
constexpr double kShardBytes = 64 * kMiB;
constexpr double kLibTorchBytes = 200 * kMiB;
// What a shard adds to each chunk and each row, with a few columns for the agent.
constexpr double kChunkOverhead = 768;
constexpr double kRowOverhead = 16;
constexpr double kBuiltInEnvBytes = 4096;  // Mostly its random generator.
// A chunk is gathered, sealed, serialized, and received by its shard.
constexpr double kRowCopies = 4;
// Acting keeps no activations for a backward pass, and imagines nothing.
constexpr double kActingShare = 0.2;

double ReplayBytes(const v1::ReplaySpec& spec) {
  return kReplaySlack * static_cast<double>(spec.capacity()) + kShardBytes * spec.shards();
}

// Returns the memory of one worker's `count` environments, each holding `rows` rows at a time.
double BatchBytes(const LoopPlan& loop, const EnvFacts& env, int64_t count, int64_t rows) {
  const Footprint footprint = WholeFootprint(loop.spec, env.spaces);
  const v1::EnvMemory simulator =
      loop.step_source == StepSource::kDream ? v1::EnvMemory() : env.memory;
  const double each = static_cast<double>(simulator.bytes_per_env()) + kBuiltInEnvBytes +
                      kRowCopies * ChunkBytes(loop.spec, env.spaces, rows) +
                      kActingShare * footprint.bytes_per_trained_step;
  const int64_t processes =
      std::clamp<int64_t>(loop.spec.actors().processes(), 1, std::max<int64_t>(1, count));
  return static_cast<double>(processes * simulator.batch_bytes()) +
         static_cast<double>(count) * each;
}

}  // namespace

double ShardBytes(int64_t capacity) {
  return kReplaySlack * static_cast<double>(capacity) + kShardBytes;
}

std::vector<WorkerMemory> EstimateWorkerMemory(const v1::ExperimentSpec& spec,
                                               const EnvFacts& env) {
  std::vector<WorkerMemory> loops;
  double earlier_weights = 0;  // A dream's actors have the model's beside the agent's.
  for (const LoopPlan& loop : LoopsOf(spec)) {
    const v1::LearnersSpec& learners = loop.spec.learners();
    const v1::ActorsSpec& actors = loop.spec.actors();
    const Footprint trained = WholeFootprint(loop.spec, env.spaces);
    const double weights = 4 * trained.parameters;
    const double steps = 1.0 * learners.batch_size() * learners.sequence_length();
    const int evaluated = std::min(spec.evaluation().episodes(), spec.evaluation().envs());
    loops.push_back(
        {.parameters = trained.parameters,
         // It has weights, gradients, two moments, and a copy of three of them to save or restore.
         .rank = kLibTorchBytes + 9 * weights,
         .activations = steps * trained.bytes_per_trained_step / learners.count(),
         .actor = kLibTorchBytes + 3 * weights + 7 * earlier_weights,
         .actor_envs = BatchBytes(loop, env, actors.envs(), actors.chunk_length()),
         .evaluator_envs =
             loop.is_evaluated ? BatchBytes({.spec = loop.spec}, env, evaluated, 1) : 0});
    earlier_weights = weights;
  }
  return loops;
}

MemoryNeeds EstimateMemory(const v1::ExperimentSpec& spec, const EnvFacts& env) {
  const std::vector<WorkerMemory> workers = EstimateWorkerMemory(spec, env);
  MemoryNeeds needs;
  for (size_t index = 0; const LoopPlan& loop : LoopsOf(spec)) {
    const WorkerMemory& each = workers[index++];
    const v1::LearnersSpec& learners = loop.spec.learners();
    const int actors = loop.spec.actors().count();
    needs.replay += ReplayBytes(loop.spec.replay());
    needs.learners +=
        learners.count() * (each.rank + (MeansGpuHere(learners.device()) ? 0 : each.activations));
    needs.actors += (actors + (loop.is_evaluated ? 1 : 0)) * each.actor;
    needs.envs += actors * each.actor_envs + each.evaluator_envs;
  }
  return needs;
}

std::string DescribeMemory(const v1::ExperimentSpec& spec, const EnvFacts& env) {
  const Spaces& spaces = env.spaces;
  const MemoryNeeds needs = EstimateMemory(spec, env);
  const int chunk = spec.actors().chunk_length();
  const double rows = static_cast<double>(spec.replay().capacity()) /
                      ChunkBytes(RealLoop(spec).spec, spaces, chunk) * chunk;
  const bool images = HasImages(spaces);
  return absl::StrFormat(
      "Needs about %s of memory:\n"
      "  replay    at most %s, once it holds about %s rows%s\n"
      "  learners  about %s\n"
      "  actors    about %s, with the evaluator\n"
      "  envs      about %s",
      RoundBytes(needs.total()), RoundBytes(needs.replay), WithCommas(static_cast<int64_t>(rows)),
      images ? ", or more as the images compress" : "", RoundBytes(needs.learners),
      RoundBytes(needs.actors), RoundBytes(needs.envs));
}

double ChunkBytes(const v1::ExperimentSpec& spec, const Spaces& spaces, int64_t rows) {
  int64_t row = 0;
  for (const auto& [name, column] : BlankRows(spaces, 1)) row += column.type().bytes();
  for (const auto& [name, action] : spaces.actions) row += action.type.bytes();
  return kChunkOverhead +
         static_cast<double>(rows) * (static_cast<double>(row) + kRowOverhead +
                                      RulesOf(spec).FootprintOf(spec, spaces).bytes_per_row);
}

absl::Status CheckReplayFits(const v1::ReplaySpec& spec, const MemoryLimit& limit) {
  if (ReplayBytes(spec) <= static_cast<double>(limit.bytes)) return absl::OkStatus();
  return InvalidArgument("replay.capacity of ", FormatBytes(spec.capacity()), " takes up to ",
                         RoundBytes(ReplayBytes(spec)), " of memory, but ", limit.owner,
                         " has only ", RoundBytes(static_cast<double>(limit.bytes)), "; lower it");
}

}  // namespace dreamweir::config
