#include <absl/strings/str_format.h>

#include <iostream>

#include "common/agents/registry.h"
#include "common/base/seeds.h"
#include "common/base/status.h"
#include "common/config/experiment.h"
#include "common/config/stored/saved_model.h"
#include "common/dreams/registry.h"
#include "common/formats/dataset.h"
#include "common/nn/core/device.h"
#include "common/run/summary.h"
#include "tools/model/commands/commands.h"
#include "tools/model/saved_experiment.h"

namespace dreamweir::cli {
namespace {

struct PredictOptions : ModelOptions {
  void Declare(CLI::App& app) {
    ModelOptions::Declare(app, "A run's directory. Its dream's model comes before its agent's");
    app.add_option("DATASET", dataset, "A directory of episodes")->required();
    app.add_option("--context", context, "The rows of each episode that the model sees")
        ->check(CLI::Range(1, 1'000'000))
        ->capture_default_str();
    app.add_option("--horizon", horizon, "The steps that it then predicts, from the actions alone")
        ->check(CLI::Range(1, 1'000'000))
        ->capture_default_str();
    app.add_option("--seed", seed, "Of the model's samples")->capture_default_str();
  }

  std::string dataset;
  int context = 1;
  int horizon = 15;
  int64_t seed = 0;
};

// A dream's model or an agent's, along one episode.
struct Rollout {
  // The state at the last of an episode's first so many rows.
  std::function<Tensors(const Arrays&, int64_t, uint64_t seed)> begin;
  // Moves the state on by a row's actions, and returns the observations that follow, as Seen does.
  std::function<Tensors(Tensors& state, const Tensors& row, const nn::Noise&)> step;
};

Tensors RowOf(const Arrays& episode, int64_t t) { return nn::ToTensors(SliceRows(episode, t, 1)); }

// A row's observations by name, with images from 0 to 1.
Tensors Seen(const Tensors& row, const Spaces& spaces) {
  Tensors seen;
  for (const auto& [name, type] : spaces.observations)
    seen[name] =
        row.at(column::Observation(name)).to(torch::kFloat32) / (IsByteImage(type) ? 255 : 1);
  return seen;
}

double Distance(const Tensors& got, const Tensors& truth) {
  double sum = 0;
  for (const auto& [name, values] : truth)
    sum += (got.at(name).flatten() - values.flatten()).abs().sum().item<double>();
  return sum;
}

absl::StatusOr<Rollout> OfDream(const v1::ExperimentSpec& spec, const Spaces& spaces,
                                const Weights& saved) {
  const std::shared_ptr model = dreams::MakeWorldModel(spec, spaces);
  DW_RETURN_IF_ERROR(model->Load(saved.arrays));
  return Rollout{[=](const Arrays& episode, int64_t rows, uint64_t /*seed*/) {
                   return model->Begin(
                       std::array{SpawnAt(episode, spaces, rows - 1, model->context_frames())});
                 },
                 [=](Tensors& state, const Tensors& row, const nn::Noise& noise) {
                   state.insert(row.begin(), row.end());
                   state = model->Step(state, noise, /*details=*/false);
                   return Seen(state, spaces);
                 }};
}

absl::StatusOr<Rollout> OfAgent(v1::ExperimentSpec spec, const Spaces& spaces,
                                const Weights& saved) {
  if (spec.agent().has_planet()) {  // Its own actions go unused.
    v1::PlannerSpec& planner = *spec.mutable_agent()->mutable_planet()->mutable_planner();
    planner.set_iterations(1);
    planner.set_candidates(1);
    planner.set_elites(1);
  }
  const std::shared_ptr predictor = agents::MakePredictor(spec, spaces, torch::kCPU);
  if (predictor == nullptr)
    return InvalidArgument("it has no dream, and its agent has no world model");
  const std::shared_ptr policy = agents::MakePolicy(spec, spaces);
  DW_RETURN_IF_ERROR(nn::Load(saved.arrays, predictor->weights()));
  DW_RETURN_IF_ERROR(nn::Load(saved.arrays, policy->weights()));
  return Rollout{[=](const Arrays& episode, int64_t rows, uint64_t seed) {
                   Tensors state = policy->InitialState({1});
                   for (int64_t t = 0; t < rows; ++t) {
                     Tensors row = RowOf(episode, t);
                     row[column::kIsContext] =
                         torch::ones(1, torch::kUInt8);  // It keeps its action.
                     state = policy
                                 ->Act(row, state, agents::ActingMode::kGreedy,
                                       nn::SeededNoise(DeriveSeed(seed, t), 0, 1))
                                 .state;
                   }
                   return state;
                 },
                 [=](Tensors& state, const Tensors& row, const nn::Noise& noise) {
                   state = predictor->Imagine(state, row, noise);
                   return predictor->Decode(state).observations;
                 }};
}

// For one predicted step, over the episodes that last so long.
struct Errors {
  double model = 0;
  double still = 0;  // Of the last row that was seen.
  int64_t episodes = 0;
};

void Print(const std::vector<Errors>& steps, bool as_json) {
  Json json;
  std::string text = "step      error  if nothing moved  episodes\n";
  for (int step = 1; const auto& [model, still, episodes] : steps) {
    const auto count = static_cast<double>(episodes);
    json["errors"].push_back(model / count);
    json["errors_if_nothing_moved"].push_back(still / count);
    json["episodes"].push_back(episodes);
    absl::StrAppendFormat(&text, "%4d %10.4g %17.4g %9d\n", step++, model / count, still / count,
                          episodes);
  }
  std::cout << (as_json ? FormatJson(json) : text);
}

absl::Status Predict(const PredictOptions& options) {
  const std::stop_token stop = StopOnSignals();
  const RunDirectory run(options.source);
  DW_RETURN_IF_ERROR(run.CheckHoldsRun());
  const bool dreams = !run.dream().checkpoints().empty();
  DW_ASSIGN_OR_RETURN(const Weights saved, (dreams ? config::ReadSavedDreamModel
                                                   : config::ReadSavedModel)(options.source));
  DW_ASSIGN_OR_RETURN(const auto spec,
                      config::ParseStoredExperiment(saved.settings, options.source, {}));
  DW_ASSIGN_OR_RETURN(const Spaces spaces, SavedSpaces(options, saved));
  nn::PrepareForCompute(spec.actors().threads(), spec.learners().fused());
  DW_ASSIGN_OR_RETURN(const Rollout rollout,
                      Annotate(dreams ? OfDream(spec, spaces, saved) : OfAgent(spec, spaces, saved),
                               options.source));

  const c10::InferenceMode inference;
  std::vector<Errors> steps;
  auto seed = static_cast<uint64_t>(options.seed);
  DW_RETURN_IF_ERROR(ReadDataset(options.dataset, spaces, [&](const Arrays& episode) {
    const int64_t count =
        std::min<int64_t>(options.horizon, episode.at(column::kReward).rows() - options.context);
    if (count <= 0) return absl::OkStatus();
    if (count > std::ssize(steps)) steps.resize(count);
    Tensors state = rollout.begin(episode, options.context, seed = DeriveSeed(seed, "episode"));
    const Tensors last_seen = Seen(RowOf(episode, options.context - 1), spaces);
    for (int64_t step = 0; step < count; ++step) {
      if (stop.stop_requested()) return absl::CancelledError("interrupted");
      const int64_t t = options.context + step;
      const Tensors truth = Seen(RowOf(episode, t), spaces);
      steps[step].model += Distance(
          rollout.step(state, RowOf(episode, t - 1), nn::SeededNoise(DeriveSeed(seed, t), 0, 1)),
          truth);
      steps[step].still += Distance(last_seen, truth);
      ++steps[step].episodes;
    }
    return absl::OkStatus();
  }));
  if (steps.empty())
    return InvalidArgument(options.dataset, " has no episode of more rows than --context, ",
                           options.context);
  Print(steps, options.json);
  return absl::OkStatus();
}

}  // namespace

const Command kPredict = {.name = kPredictName,
                          .example = "predict runs/first data/first --context 5 --horizon 20",
                          .declare = Bind<PredictOptions, Predict>};

}  // namespace dreamweir::cli
