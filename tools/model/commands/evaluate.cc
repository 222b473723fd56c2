#include <absl/strings/escaping.h>
#include <absl/strings/str_format.h>

#include <algorithm>
#include <iostream>

#include "common/base/staged_directory.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/config/stored/saved_model.h"
#include "common/config/yaml/reader.h"
#include "common/data/space_proto.h"
#include "common/dreams/registry.h"
#include "common/envs/make_env.h"
#include "common/evaluation/evaluation.h"
#include "common/nn/core/device.h"
#include "common/run/summary.h"
#include "tools/model/commands/commands.h"
#include "tools/model/saved_experiment.h"

namespace dreamweir::cli {
namespace {

struct EvaluateOptions : ModelOptions {
  void Declare(CLI::App& app) {
    ModelOptions::Declare(app, "A run's directory, one of its checkpoints, or an export");
    DeclareEnvOptions(app);
    DeclareBest(app);
    app.add_option("--episodes", episodes, "By default the run's evaluation.episodes")
        ->check(CLI::Range(1, 100'000));
    app.add_option("--seed", seed, "Of the episodes")->capture_default_str();
    app.add_option("--video", video,
                   "A directory for videos of the first 8 episodes, or of evaluation.videos if "
                   "that is given here");
    app.add_option("--latents", latents, "A directory for a world model's latents, as .npy");
    app.add_option("--record", record, "A new directory for the episodes, as a dataset");
    app.add_flag("--random", random, "Act uniformly at random");
    app.add_flag("--explore", explore, "Explore as the actors do")->excludes("--random");
  }

  std::optional<int> episodes;
  int64_t seed = 0;
  std::string video, latents, record;
  bool random = false;
  bool explore = false;
};

absl::StatusOr<v1::ExperimentSpec> SpecFor(const EvaluateOptions& options, const Weights& model) {
  std::vector<std::string> overrides = {options.video.empty() ? "evaluation.videos=0"
                                                              : "evaluation.videos=8"};
  // Only an export's settings are JSON. It has the policy alone.
  if (model.settings.starts_with('{')) overrides.emplace_back("evaluation.world_model=false");
  if (options.episodes)
    overrides.push_back(absl::StrCat("evaluation.episodes=", *options.episodes));
  if (options.random) overrides.emplace_back("evaluation.policy=random");
  if (options.explore) overrides.emplace_back("evaluation.policy=exploring");
  DW_ASSIGN_OR_RETURN(v1::ExperimentSpec spec, SavedEvaluationSpec(options, model, overrides));
  if (spec.evaluation().episodes() == 0) {  // It was trained without an evaluator.
    spec.mutable_evaluation()->clear_episodes();
    config::ApplyDefaults(*spec.mutable_evaluation());
  }
  return spec;
}

absl::StatusOr<torch::Device> Prepare(const v1::ExperimentSpec& spec) {
  nn::PrepareForCompute(spec.actors().threads(), spec.learners().fused());
  // A run that acted on GPUs can still be played on a machine without one.
  DW_ASSIGN_OR_RETURN(
      const nn::DeviceChoice choice,
      nn::TakeDevice("actors.device", spec.actors().device() == "cpu" ? "cpu" : "auto", {}));
  if (spec.actors().device() != "cpu") std::cerr << "Playing on " << choice.description << '\n';
  if (const absl::Status kernels = nn::VerifyKernels(choice.device); !kernels.ok()) {
    std::cerr << "warning: playing without fused kernels: " << kernels.message() << '\n';
  }
  return choice.device;
}

// Returns the newest model of a local run's dream, or null. The agent is scored without it too.
std::unique_ptr<dreams::WorldModel> DreamToScore(const EvaluateOptions& options,
                                                 const v1::ExperimentSpec& spec,
                                                 const Spaces& spaces, torch::Device device) {
  if (!spec.has_dream() || !spec.evaluation().world_model() ||
      RunDirectory(options.source).dream().checkpoints().empty())
    return nullptr;
  auto dream = dreams::MakeWorldModel(spec, spaces, device);
  const absl::StatusOr<Weights> saved = config::ReadSavedDreamModel(options.source);
  const absl::Status loaded = saved.ok() ? dream->Load(saved->arrays) : saved.status();
  if (loaded.ok()) return dream;
  std::cerr << "warning: the dream is not scored: " << loaded.message() << '\n';
  return nullptr;
}

std::string TabulateErrors(const Json& dimensions) {
  std::string text = absl::StrFormat("  %-23s  %14s  %14s  %14s\n", "mean absolute error",
                                     "reconstruction", "open loop", "real deviation");
  for (const Json& dimension : dimensions) {
    const size_t index = dimension["index"];
    if (index >= evaluation::VectorPredictions::kMostMetrics) continue;
    const std::string name = dimension["observation"];
    absl::StrAppendFormat(&text, "  %-23s",
                          absl::StrCat(absl::Utf8SafeCEscape(name), "[", index, "]"));
    for (const char* field : {"reconstruction_error", "open_loop_error", "deviation"}) {
      const Json& value = dimension[field];
      absl::StrAppendFormat(&text, "  %14s",
                            value.is_null() ? "-" : absl::StrFormat("%.4g", value.get<double>()));
    }
    text += '\n';
  }
  return text;
}

void Print(const evaluation::Scores& scores, bool as_json) {
  const v1::Evaluation& result = scores.summary;
  const auto& metrics = result.metrics();
  std::vector<double> returns;
  std::vector<int64_t> lengths;
  for (const v1::Episode& episode : result.episodes()) {
    returns.push_back(episode.total_reward());
    lengths.push_back(episode.length());
  }
  const std::map<std::string, double> info_means(result.info().means().begin(),
                                                 result.info().means().end());
  Json json = {{"mean_return", result.mean_return()},
               {"confidence_interval", nullptr},
               {"success_rate", nullptr},
               {"info", info_means},
               {"returns", returns},
               {"lengths", lengths},
               {"env_steps", result.env_steps()},
               {"updates", result.updates()}};
  std::string text = absl::StrFormat(
      "mean return %.2f over %d episodes (from %.2f to %.2f), with the weights of step %s\n",
      result.mean_return(), returns.size(), std::ranges::min(returns), std::ranges::max(returns),
      WithCommas(result.env_steps()));
  if (returns.size() > 1) {
    const double low = metrics.at("eval/episode_reward_low");
    const double high = metrics.at("eval/episode_reward_high");
    json["confidence_interval"] = {low, high};
    absl::StrAppendFormat(&text, "  95%% confidence interval  %.2f to %.2f\n", low, high);
  }
  if (result.info().has_success_rate()) {
    json["success_rate"] = result.info().success_rate();
    absl::StrAppendFormat(&text, "  %-23s  %.1f%%\n", "success rate",
                          100 * result.info().success_rate());
  }
  for (const auto& [name, mean] : info_means)
    absl::StrAppendFormat(&text, "  %-23s  %.4g\n", "info/" + absl::Utf8SafeCEscape(name), mean);
  for (const auto& [name, values] : scores.series) {
    const auto mean = metrics.find("eval/" + name);
    if (mean == metrics.end()) continue;
    json["mean_" + name] = mean->second;
    json[name] = values;
    absl::StrAppendFormat(&text, "  %-23s  %.4g per step\n", name, mean->second);
  }
  for (const auto& [name, figure] : scores.dream) {
    json["dream"][name] = figure;
    absl::StrAppendFormat(&text, "  %-28s  %.4g\n", "dream/" + name, figure);
  }
  if (!scores.predictions.empty()) {
    json["predictions"] = scores.predictions.ToJson();
    text += TabulateErrors(json["predictions"]);
  }
  std::cout << (as_json ? FormatJson(json) : text);
}

absl::Status Evaluate(const EvaluateOptions& options) {
  const std::stop_token stop = StopOnSignals();
  DW_ASSIGN_OR_RETURN(const Weights model, ReadModel(options));
  DW_ASSIGN_OR_RETURN(const v1::ExperimentSpec spec, SpecFor(options, model));
  DW_RETURN_IF_ERROR(CheckMayMakeEnv(options, spec));
  DW_ASSIGN_OR_RETURN(const Spaces spaces, SavedSpaces(options, model));
  DW_ASSIGN_OR_RETURN(const torch::Device device, Prepare(spec));
  const auto env = envs::MakeEnv(
      spec.env(), {evaluation::EnvsFor(spec.evaluation()), 0, spec.evaluation().videos(), stop});
  if (!env.ok())
    return absl::IsCancelled(env.status()) ? env.status() : InvalidArgument(env.status().message());
  DW_RETURN_IF_ERROR(CheckSameSpaces((*env)->spaces(), spaces));

  const auto within = [](const std::string& directory) {
    return directory.empty() ? "" : directory + "/";
  };
  evaluation::Outputs outputs{.videos = within(options.video), .latents = within(options.latents)};
  std::unique_ptr<StagedDirectory> dataset;
  if (!options.record.empty()) {
    DW_ASSIGN_OR_RETURN(dataset, StagedDirectory::Begin(options.record));
    outputs.episodes = dataset->path();
  }
  const auto dream = DreamToScore(options, spec, spaces, device);
  DW_ASSIGN_OR_RETURN(const evaluation::Scores scores,
                      evaluation::Evaluate(spec, model, **env,
                                           {static_cast<uint64_t>(options.seed), device, outputs,
                                            stop, nullptr, spaces.encoder, dream.get()}));
  if (dataset != nullptr) DW_RETURN_IF_ERROR(dataset->Commit());
  if (scores.cut > 0)
    std::cerr << "warning: " << scores.cut
              << " episodes were cut at evaluation.max_episode_steps\n";
  Print(scores, options.json);
  return absl::OkStatus();
}

}  // namespace

const Command kEvaluate = {.name = kEvaluateName,
                           .example = "evaluate runs/first --episodes 100 --video videos",
                           .declare = Bind<EvaluateOptions, Evaluate>};

}  // namespace dreamweir::cli
