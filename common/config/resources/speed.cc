#include "common/config/resources/speed.h"

#include <absl/strings/str_format.h>

#include <algorithm>
#include <cmath>

#include "common/base/text.h"
#include "common/config/agent_rules.h"
#include "common/config/loop_plan.h"
#include "common/config/resources/gpus.h"
#include "common/config/resources/memory.h"

namespace dreamweir::config {
namespace {

// Describes a core or a GPU by its rates, and by the time that even the smallest call takes.
struct Processor {
  double operations_per_second, bytes_per_second, least_acting_seconds, least_update_seconds;
};

// The first is as measured. The second is a guess at an H100, from its data sheet.
constexpr Processor kCore{60e9, 8e9, 1e-4, 2e-3};
constexpr Processor kGpu{350e12, 2e12, 5e-4, 7e-3};
// A convolutional encoder takes about this many operations for a pixel, beyond its parameters'.
constexpr double kOperationsPerPixel = 2500;
constexpr double kShardBytesPerSecond = 1e9;
// With fewer, a GPU's time goes to launching kernels and reading weights, which all ranks do alike.
constexpr int64_t kStepsThatFillAGpu = 1024;

const Processor& ProcessorFor(std::string_view device) {
  return MeansGpuHere(device) ? kGpu : kCore;
}

}  // namespace

std::string DescribeBottleneck(const v1::ExperimentSpec& spec, const Spaces& spaces) {
  const LoopPlan loop = RealLoop(spec);
  const v1::ActorsSpec& actors = spec.actors();
  const v1::LearnersSpec& learners = loop.spec.learners();
  const double ratio = spec.replay().selector() == "queue" ? 1 : spec.replay().ratio();
  if (spec.has_dream())
    return "A dream's speed is not estimated; `dreamweir bench dream` measures it.";
  if (actors.count() == 0 || std::isinf(ratio))
    return "The learners would limit the run, since nothing paces them.";

  const Footprint footprint = WholeFootprint(spec, spaces);
  double of_images = 0;
  for (const auto& [name, type] : spaces.observations) {
    if (spaces.IsImage(name))
      of_images += kOperationsPerPixel * static_cast<double>(type.shape[0] * type.shape[1]);
  }
  const double forward = 2 * footprint.parameters + of_images;
  const double trained =
      footprint.epochs *
      (2 * footprint.parameters * footprint.passes_per_trained_step + 3 * of_images);
  const double batch = 1.0 * learners.batch_size() * learners.sequence_length();
  const Processor& trains = ProcessorFor(learners.device());
  const double threads = &trains == &kCore ? std::max(1, learners.threads()) : 1;
  const double update = trains.least_update_seconds + batch / learners.count() * trained /
                                                          (threads * trains.operations_per_second);
  const Processor& acts = ProcessorFor(actors.device());
  const double acting = acts.least_acting_seconds +
                        4 * footprint.parameters / acts.bytes_per_second +
                        actors.envs() * forward / acts.operations_per_second;

  const double envs = 1.0 * actors.count() * actors.envs();
  const double by_learners = batch / ratio / update;
  const double by_actors = envs / acting;
  const double by_replay =
      spec.replay().shards() * kShardBytesPerSecond /
      ((ratio + 1) * ChunkBytes(spec, spaces, actors.chunk_length()) / actors.chunk_length());
  const auto roughly = [](double rate) {
    const double unit = std::pow(10, std::floor(std::log10(rate)));
    return rate < 1 ? absl::StrFormat("%.1g", rate)
                    : WithCommas(std::llround(std::round(rate / unit) * unit));
  };
  const std::string rates =
      absl::StrCat("Roughly, the learners can take ", roughly(by_learners),
                   " environment steps a second, the actors ", roughly(by_actors), " and replay ",
                   roughly(by_replay), ".\n");
  const double slowest = std::min(by_learners, by_replay);
  if (by_actors < slowest) {
    return absl::StrCat(rates, "The actors would limit the run; raise actors.count or actors.envs",
                        &acts == &kCore ? ", or set actors.device=cuda." : ".");
  }
  const double in_turn =
      std::ceil(1.0 * actors.envs() / std::min(actors.processes(), actors.envs()));
  return absl::StrFormat(
      "%s%s would limit the run, unless one step of the environment takes over %s ms.", rates,
      by_replay < by_learners ? "Replay (replay.shards)" : "The learners",
      roughly(std::max(1e-3, 1000 * (envs / slowest - acting) / in_turn)));
}

std::optional<std::string> DescribeSmallBatch(const v1::ExperimentSpec& spec) {
  for (const LoopPlan& loop : LoopsOf(spec)) {
    const v1::LearnersSpec& learners = loop.spec.learners();
    const int64_t length = learners.sequence_length();
    const int64_t sequences = learners.batch_size() / learners.count();
    // A diffusion model's few frames take far more arithmetic than an agent's steps.
    if (loop.trainee != Trainee::kAgent || learners.count() == 1 || learners.device() == "cpu" ||
        sequences * length >= kStepsThatFillAGpu)
      continue;
    return absl::StrCat("learners.batch_size is global, so each of ", learners.count(),
                        " ranks gets only ", sequences, " sequences of ", length,
                        " steps. On GPUs, that gains little over one rank; a batch_size of ",
                        learners.count() * ((kStepsThatFillAGpu + length - 1) / length),
                        " would fill them");
  }
  return std::nullopt;
}

}  // namespace dreamweir::config
