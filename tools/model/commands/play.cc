#include <iostream>

#include "common/agents/registry.h"
#include "common/agents/runtime/env_loop.h"
#include "common/agents/runtime/random_policy.h"
#include "common/base/status.h"
#include "common/config/checks/validation.h"
#include "common/config/schema/parts.h"
#include "common/config/stored/saved_model.h"
#include "common/data/space_proto.h"
#include "common/dreams/registry.h"
#include "common/envs/make_env.h"
#include "common/nn/core/device.h"
#include "common/storage/object_folder.h"
#include "tools/model/commands/commands.h"
#include "tools/model/play/game.h"
#include "tools/model/play/page_server.h"
#include "tools/model/saved_experiment.h"

namespace dreamweir::cli {
namespace {

struct PlayOptions : ModelOptions {
  void Declare(CLI::App& app) {
    ModelOptions::Declare(app,
                          "A run's directory, a checkpoint of its dream, or a converted model");
    DeclareEnvOptions(app);
    app.add_option("--port", port, "On this machine's loopback; 0 takes a free one")
        ->check(CLI::Range(0, 65'535))
        ->capture_default_str();
    app.add_option(
        "--spawn", spawn,
        "A spawn directory; by default dream.spawn, else the real environment's episodes");
    app.add_option("--seed", seed, "Of the dream")->capture_default_str();
    AddThreads(app, threads, "By default all cores");
  }

  int port = 7341;
  std::string spawn;
  int64_t seed = 0;
  std::optional<int> threads;
};

constexpr int64_t kRealEnvs = 4;
constexpr int64_t kRealRows = 200;

absl::StatusOr<v1::ExperimentSpec> SpecToPlay(const PlayOptions& options, const Weights& model) {
  const ModelOptions as_saved{.source = options.source, .trust_env = options.trust_env};
  DW_ASSIGN_OR_RETURN(v1::ExperimentSpec spec, SavedSpec(as_saved, model));
  if (!spec.has_dream()) return InvalidArgument(options.source, " has no dream");
  spec.mutable_dream()->set_horizon(1000);
  if (!options.spawn.empty()) spec.mutable_dream()->set_spawn(options.spawn);
  return config::ResolveExperiment(spec, options.overrides);
}

// Null if the source has none.
absl::StatusOr<std::unique_ptr<agents::Policy>> LoadAgent(const Path& source, const Weights& model,
                                                          const v1::ExperimentSpec& spec,
                                                          const Spaces& spaces) {
  if (!config::HasAgent(spec)) return nullptr;
  auto agent = agents::MakePolicy(spec, spaces);
  if (is_directory(source) ||
      (storage::IsUrl(source.string()) && source.extension() != ".safetensors")) {
    DW_ASSIGN_OR_RETURN(const Weights own, config::ReadSavedWeights(source));
    DW_RETURN_IF_ERROR(Annotate(nn::Load(own.arrays, agent->weights()), source.string()));
  } else if (model.arrays.contains(agent->weights().begin()->first)) {
    DW_RETURN_IF_ERROR(Annotate(nn::Load(model.arrays, agent->weights()), source.string()));
  } else {
    agent.reset();
  }
  return agent;
}

// The starts of some real episodes, with the actions that the agent, or else chance, took in them.
absl::StatusOr<std::vector<Spawn>> PlayForReal(const v1::ExperimentSpec& spec, const Spaces& spaces,
                                               const agents::Policy* agent, int64_t frames,
                                               uint64_t seed, const std::stop_token& stop) {
  const auto env = envs::MakeEnv(spec.env(), {kRealEnvs, seed, 0, stop});
  if (absl::IsCancelled(env.status())) return env.status();
  if (!env.ok())
    return InvalidArgument("without --spawn, dreams start from the real environment: ",
                           env.status().message());
  DW_RETURN_IF_ERROR(CheckSameSpaces((*env)->spaces(), spaces));
  const agents::RandomPolicy chance(spaces);
  agents::EnvLoop env_loop(**env, agent != nullptr ? *agent : chance, agents::ActingMode::kSample,
                           seed);
  std::vector<Arrays> streams(kRealEnvs);
  for (int64_t t = 0; t < kRealRows; ++t) {
    DW_ASSIGN_OR_RETURN(const agents::EnvLoop::StepResult step, env_loop.Step());
    for (int64_t i = 0; i < kRealEnvs; ++i) {
      for (const auto& [name, row] : SliceRows(step.rows, i, 1)) AppendRows(row, streams[i][name]);
    }
  }
  std::vector<Spawn> spawns;
  for (const Arrays& stream : streams) {
    const auto is_first = stream.at(column::kIsFirst).values<uint8_t>();
    const auto is_last = stream.at(column::kIsLast).values<uint8_t>();
    for (int64_t first = 0; first + 1 < kRealRows; ++first) {
      if (is_first[first] == 0) continue;
      int64_t newest = first;
      while (newest - first + 1 < frames && newest + 2 < kRealRows && is_last[newest + 1] == 0)
        ++newest;
      spawns.push_back(SpawnAt(stream, spaces, newest, frames));
    }
  }
  return spawns;
}

absl::Status Play(const PlayOptions& options) {
  const std::stop_token stop = StopOnSignals();
  DW_ASSIGN_OR_RETURN(Weights saved, config::ReadSavedDreamModel(options.source));
  DW_ASSIGN_OR_RETURN(const v1::ExperimentSpec spec, SpecToPlay(options, saved));
  DW_ASSIGN_OR_RETURN(const Spaces spaces, SavedSpaces(options, saved));
  DW_RETURN_IF_ERROR(config::CheckFitsSpaces(spec, spaces));
  DW_ASSIGN_OR_RETURN(Keymap keymap, Keymap::Parse(spec.dream().keys(), spaces));
  std::vector<Spawn> spawns;
  if (!spec.dream().spawn().empty()) {
    DW_ASSIGN_OR_RETURN(spawns, ReadSpawns(spec.dream(), spaces));
  }

  nn::PrepareForCompute(options.threads.value_or(AvailableCores()),
                        spec.dream().learners().fused());
  const bool on_cpu = spec.dream().actors().device() == "cpu";
  DW_ASSIGN_OR_RETURN(const nn::DeviceChoice choice,
                      nn::TakeDevice("dream.actors.device", on_cpu ? "cpu" : "auto", {}));
  const auto model = dreams::MakeWorldModel(spec, spaces, choice.device);
  DW_RETURN_IF_ERROR(
      Annotate(model->Load(saved.arrays), options.source + " does not fit the dream's settings"));
  DW_ASSIGN_OR_RETURN(const auto agent, LoadAgent(options.source, saved, spec, spaces));
  saved = {};
  const auto seed = static_cast<uint64_t>(options.seed);
  if (spawns.empty()) {
    DW_RETURN_IF_ERROR(CheckMayMakeEnv(options, spec));
    DW_ASSIGN_OR_RETURN(
        spawns, PlayForReal(spec, spaces, agent.get(), model->context_frames(), seed, stop));
  }

  const bool graphs = choice.device.is_cuda() && spec.dream().learners().graphs();
  const auto recorder = graphs ? nn::gpu::MakeGraphRecorder() : nullptr;
  dreams::Dream dream(*model, spaces, dreams::InTurn(std::move(spawns)),
                      {.horizon = spec.dream().horizon(), .seed = seed, .details = true});
  if (const absl::Status captured = graphs ? dream.Capture(*recorder) : absl::OkStatus();
      !captured.ok())
    std::cerr << "warning: dreaming without graphs: " << captured.message() << '\n';
  std::cerr << "Dreaming on " << choice.description << '\n';
  Game game(dream, agent.get(), std::move(keymap));
  return ServePage(
      options.port,
      [&](const std::string& request) -> absl::StatusOr<std::string> {
        DW_ASSIGN_OR_RETURN(const Json reply, game.Answer(Json::parse(request)));
        return reply.dump();
      },
      [&](const std::string& url) {
        std::cout << (options.json ? FormatJson({{"url", url}}, -1) : "Play at " + url + "\n")
                  << std::flush;
      },
      stop);
}

}  // namespace

const Command kPlay = {.name = kPlayName,
                       .example = "play runs/dream dream.diffusion.denoiser.sampler.steps=1",
                       .declare = Bind<PlayOptions, Play>};

}  // namespace dreamweir::cli
