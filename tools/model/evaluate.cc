// `dreamweir evaluate`
#include <absl/strings/str_format.h>

#include <algorithm>
#include <iostream>

#include "common/agents/evaluation.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/config/experiment.h"
#include "common/data/checkpoints.h"
#include "common/nn/device.h"
#include "common/telemetry/summary.h"
#include "tools/model/commands.h"

namespace dreamweir::cli {
namespace {

// Those that met stop.eval_return, else the newest.
absl::StatusOr<Weights> ChooseWeights(const RunDirectory& run) {
  DW_ASSIGN_OR_RETURN(const v1::ExperimentStatus summary, telemetry::ReadSummary(run));
  if (summary.stop_reason() == "eval_return") return ReadWeights(run.goal_model());
  DW_ASSIGN_OR_RETURN(std::optional<Weights> newest, ReadNewestCheckpoint(run));
  if (Exists(run.evaluated_model())) {
    DW_ASSIGN_OR_RETURN(Weights evaluated, ReadWeights(run.evaluated_model()));
    if (!newest || evaluated.updates > newest->updates) return evaluated;
  }
  if (newest) return *std::move(newest);
  return absl::NotFoundError(
      absl::StrCat("the run in ", run.root().string(), " has saved no weights yet"));
}

}  // namespace

absl::Status Evaluate(const Options& options) {
  const RunDirectory run(options.run_dir);
  DW_RETURN_IF_ERROR(run.CheckHoldsRun());
  DW_ASSIGN_OR_RETURN(v1::ExperimentSpec spec, config::LoadExperiment(run.config()));
  if (options.episodes) spec.mutable_evaluation()->set_episodes(*options.episodes);
  DW_ASSIGN_OR_RETURN(const Weights weights, ChooseWeights(run));
  nn::PrepareForCompute(spec.actors().threads(), spec.learners().fused());
  // A run that acted on GPUs can still be played on a machine without one.
  DW_ASSIGN_OR_RETURN(
      const nn::DeviceChoice choice,
      nn::TakeDevice("actors.device", spec.actors().device() == "cpu" ? "cpu" : "auto", {}));
  if (spec.actors().device() != "cpu") std::cerr << "Playing on " << choice.description << '\n';
  if (const absl::Status kernels = nn::VerifyKernels(choice.device); !kernels.ok()) {
    std::cerr << "warning: playing without fused kernels: " << kernels.message() << '\n';
  }
  DW_ASSIGN_OR_RETURN(
      const v1::Evaluation result,
      agents::Evaluate(spec, weights, options.seed, choice.device, StopOnSignals()));

  std::vector<double> returns;
  std::vector<int64_t> lengths;
  for (const v1::Episode& episode : result.episodes()) {
    returns.push_back(episode.total_reward());
    lengths.push_back(episode.length());
  }
  if (options.json) {
    std::cout << telemetry::Format({{"mean_return", result.mean_return()},
                                    {"returns", returns},
                                    {"lengths", lengths},
                                    {"env_steps", weights.env_steps},
                                    {"updates", weights.updates}});
  } else {
    std::cout << absl::StrFormat(
        "mean return %.2f over %d episodes (from %.2f to %.2f), with the weights of step %s\n",
        result.mean_return(), returns.size(), std::ranges::min(returns), std::ranges::max(returns),
        WithCommas(weights.env_steps));
  }
  return absl::OkStatus();
}

}  // namespace dreamweir::cli
