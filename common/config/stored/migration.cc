#include "common/config/stored/migration.h"

#include <vector>

#include "common/config/presets.h"
#include "common/config/schema/free_form.h"
#include "common/config/schema/parts.h"
#include "common/config/yaml/reader.h"

namespace dreamweir::config {
namespace {

using Assignments = std::vector<std::string_view>;

Assignments OwnValues(const v1::AgentSpec& agent) {
  switch (agent.kind_case()) {
    case v1::AgentSpec::kR2D2:
      return {"agent.r2d2={discount: 0.997, burn_in: 40, state_interval: 40}",
              "agent.r2d2={whole_sequences: false, target_interval: 2500}",
              "agent.r2d2.optimizer={learning_rate: 1e-4, eps: 1e-3, clip_norm: 80}",
              "learners={batch_size: 64, sequence_length: 80}",
              "replay={ratio: 8, prefill: 10000}",
              "actors.chunk_length=16"};
    case v1::AgentSpec::kPpo:
      return {"agent.ppo={discount: 0.99}",
              "agent.ppo={entropy_scale: 0.01, epochs: 4, minibatches: 4}",
              "agent.ppo={anneal_clip: true, shuffle_steps: false, decoupled: false}",
              "learners.batch_size=16"};
    case v1::AgentSpec::kImpala:
    case v1::AgentSpec::kDualPolicy:
      return {"agent.AGENT.optimizer.clip_norm=40"};
    default:
      return {};
  }
}

// What the agents with a `network` had, unless OwnValues says otherwise.
constexpr std::string_view kSharedValues[] = {
    "agent.AGENT.network={width: 256, layers: 2, head_layers: 1, memory: lstm, memory_size: 256}",
    "agent.AGENT.network={activation: rms_silu, image_network: pooled, deviation: state}",
    "agent.AGENT={anneal: false, rewards: {normalize: false}}",
    "agent.AGENT.network.normalize_observations=false",
    "agent.AGENT.optimizer={learning_rate: 3e-4, clip_norm: 1}",
    "learners={batch_size: 8, sequence_length: 32}",
    "actors.chunk_length=32"};

void DropNulls(google::protobuf::Struct& mapping) {
  auto& fields = *mapping.mutable_fields();
  for (auto item = fields.begin(); item != fields.end();) {
    if (item->second.has_struct_value()) DropNulls(*item->second.mutable_struct_value());
    item = item->second.has_null_value() ? fields.erase(item) : std::next(item);
  }
}

void FillDreamerV3(v1::ExperimentSpec& spec) {
  FillAgentLoop("replay.online=false", spec);
  FillUnset("agent.dreamer_v3={categorical_observations: false, entropy_scale: 3e-4}", spec);
  if (spec.agent().dreamer_v3().recipe() != "2023") return;
  FillUnset(kRecipe2023, spec);
  FillUnset(
      "agent.dreamer_v3.optimizers={actor: {learning_rate: 8e-5}, critic: {learning_rate: 8e-5}}",
      spec);
}

}  // namespace

void FillFirstVersion(v1::ExperimentSpec& spec) {
  FillUnset("env={resize: box, normalizing_wrappers: true, images: version_1}", spec);
  if (spec.env().has_max_episode_steps()) FillUnset("env.suite_time_limit=true", spec);
  if (spec.env().has_kwargs()) {
    RoundNumbers(*spec.mutable_env()->mutable_kwargs());
    MakeWholeNumbersIntegers(*spec.mutable_env()->mutable_kwargs());
    DropNulls(*spec.mutable_env()->mutable_kwargs());
  }
  if (spec.dream().has_diffusion()) FillUnset("dream.diffusion.reward_end.signs=true", spec);
  if (spec.agent().has_diamond())
    FillUnset("agent.diamond.rewards={sign: true, normalize: false}", spec);
  if (spec.agent().has_dreamer_v3()) FillDreamerV3(spec);
  if (!HasAgent(spec) || AgentField(spec)->message_type()->FindFieldByName("network") == nullptr)
    return;
  for (const std::string_view assignment : OwnValues(spec.agent())) FillAgentLoop(assignment, spec);
  for (const std::string_view assignment : kSharedValues) FillAgentLoop(assignment, spec);
  FillAgentLoop(spec.has_dream() ? "actors.envs=32" : "actors.envs=8", spec);
}

}  // namespace dreamweir::config
