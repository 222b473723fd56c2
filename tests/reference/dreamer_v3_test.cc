// One evaluation of the whole loss and its gradient, against the official DreamerV3.
#include "common/agents/dreamer/training/trainer.h"
#include "common/formats/safetensors.h"
#include "tests/reference/upstream_model.h"

namespace dreamweir::test {
namespace {

namespace dreamer = agents::dreamer;

// Noise under which the trainer draws the samples that the file prescribes.
class ForcedNoise final : public nn::Noise {
 public:
  ForcedNoise(const Tensors& file, const nn::Categoricals& stoch) {
    // The middle of the prescribed class's stretch of the cumulative distribution.
    const auto uniform = [&](const char* logits, const char* classes) {
      const Tensor chances = stoch.Probabilities(file.at(logits).flatten(-2));
      return (chances.cumsum(-1) - chances / 2)
          .gather(-1, file.at(classes).unsqueeze(-1))
          .squeeze(-1);
    };
    values_["posterior"] = uniform("output.posterior_logits", "input.posterior_classes");
    values_["prior"] = uniform("output.imagined.prior_logits", "input.imagined_classes");
    const Tensor& actions = file.at("input.imagined_actions");
    const auto policy = [&](const std::string& name) {
      return file.at("output.imagined.policy_" + name).slice(0, 0, -1);
    };
    values_[column::Action("action")] =
        actions.is_floating_point() ? (actions - policy("mean")) / policy("std")
                                    : 1e6 * torch::one_hot(actions, policy("logits").size(-1));
  }

  Tensor Generate(std::string_view name, Kind /*kind*/, torch::IntArrayRef /*leading*/,
                  int64_t /*width*/) const override {
    return values_.at(std::string(name));
  }

 private:
  Tensors values_;
};

dreamer::Sequences SequencesOf(const Tensors& file, const Spaces& spaces,
                               const dreamer::Model& model) {
  dreamer::Sequences sequences{
      {file.at("input.initial_deter"), file.at("input.initial_stoch").argmax(-1).to(torch::kUInt8)},
      model.actions.Encode({{column::Action("action"), file.at("input.prev_action")}})};
  for (const std::string name :
       {column::kReward, column::kIsFirst, column::kIsLast, column::kIsTerminal}) {
    sequences.rows[name] = file.at("input." + name);
  }
  for (const auto& [name, type] : spaces.observations) {
    sequences.rows[column::Observation(name)] = file.at("input.obs." + name);
  }
  return sequences;
}

// Under the file's names, less "output.".
Tensors WorldModelOutputs(const dreamer::Observed& observed, const Json& config) {
  Tensors out = {{"tokens", observed.tokens},
                 {"deter", observed.posterior.latent.deter},
                 {"posterior_logits", observed.posterior.logits},
                 {"prior_logits", observed.prior_logits},
                 {"kl", observed.kl.kl},
                 {"reward_logits", observed.reward_logits},
                 {"continue_logit", observed.continuation_logit},
                 {"loss.con", observed.continuation_loss},
                 {"loss.rew", observed.reward_loss},
                 {"loss.dyn", observed.kl.dynamics},
                 {"loss.rep", observed.kl.representation}};
  const int64_t stride = config.value("reconstruction_stride", 1);
  for (const auto& [name, full] : observed.reconstructions) {
    out["reconstruction." + name] =
        full.dim() == 5 ? full.slice(2, 0, {}, stride).slice(3, 0, {}, stride) : full;
    out["loss." + name] = observed.reconstruction_losses.at(name);
  }
  return out;
}

Tensors BehaviourOutputs(const dreamer::Objective& objective, const dreamer::Model& model) {
  const auto& [states, predictions, critic_logits, policy, actions] = objective.imagined;
  const dreamer::ActorCriticTerms& losses = objective.behaviour;
  // Training keeps neither the prior's logits nor the policy at the last state.
  const nn::ActionDistribution last = (*model.actor)({states.deter[-1], states.sample[-1]});
  const auto factor = nn::ActionDistribution::Concatenate({policy, last}).factors().at(0);
  return {{"imagined.deter", states.deter.slice(0, 1)},
          {"imagined.prior_logits", model.rssm->Prior(states.deter.slice(0, 1))},
          {"imagined.reward", predictions.reward},
          {"imagined.continue", predictions.continuation},
          {"imagined.value", predictions.value},
          {"imagined.slow_value", predictions.slow_value},
          {"imagined.policy_logits", factor.location},
          {"imagined.policy_mean", factor.location},
          {"imagined.policy_std", factor.deviation},
          {"imagined.return", losses.returns},
          {"imagined.advantage", losses.advantage},
          {"imagined.log_prob", losses.log_probability},
          {"imagined.entropy", losses.entropy},
          {"imagined.policy_loss", losses.actor},
          {"imagined.value_loss", losses.critic},
          {"replay_return", objective.replay_returns},
          {"loss.policy", losses.actor.mean(0)},
          {"loss.value", losses.critic.mean(0)},
          {"loss.repval", objective.replay_critic_loss},
          {"total_loss", objective.total}};
}

void CheckWholeModel(const Json& json, const Tensors& file) {
  const Json& config = json.at("config");
  const Spaces spaces = SpacesFor(config);
  nn::Collective alone;
  dreamer::DreamerTrainer trainer(SpecFor(config), spaces, torch::kCPU, alone);
  const dreamer::Model& model = trainer.model();
  Tensors start = {{"return_normalizer/range", file.at("input.return_normalizer")}};
  for (const auto& [name, weight] : trainer.model_weights())
    start[name] = InOurLayout(file.at(UpstreamName(name)));
  for (const auto& [name, values] : start) trainer.state().at(name).detach().copy_(values);

  const dreamer::Objective objective = trainer.Evaluate(
      SequencesOf(file, spaces, model), ForcedNoise(file, model.recipe.latents.shape));
  objective.total.backward();

  Tensors got = WorldModelOutputs(objective.observed, config);
  got.merge(BehaviourOutputs(objective, model));
  got["return_normalizer"] = trainer.state().at("return_normalizer/range");
  for (const auto& [name, weight] : trainer.model_weights())
    got["grad." + UpstreamName(name)] = weight.grad();

  ASSERT_FALSE(json.at("cases").empty());
  for (const Json& one : json.at("cases")) {
    for (const std::string key : one.at("expected")) {
      const std::string name = key.substr(key.find('.') + 1);
      const Tensor expected = name.starts_with("grad.") ? InOurLayout(file.at(key)) : file.at(key);
      ASSERT_TRUE(got.contains(name)) << name;
      EXPECT_TRUE(CloseOverall(got.at(name).reshape(expected.sizes()), expected)) << name;
    }
  }
}

void CheckOnEveryPath(const std::string& stem) {
  const Json json = ReadReference(stem);
  const std::string bytes = Must(ReadFile(ReferenceFile(stem + ".safetensors")));
  const Tensors file = nn::ToTensors(Must(DecodeSafetensors(bytes)).arrays);
  for (const auto path : AllPaths()) OnPath(path, [&] { CheckWholeModel(json, file); });
}

TEST(DreamerV3Reference, VectorsAndDiscreteActions) { CheckOnEveryPath("dreamer_v3_vector"); }

TEST(DreamerV3Reference, ImagesAndContinuousActions) { CheckOnEveryPath("dreamer_v3_image"); }

}  // namespace
}  // namespace dreamweir::test
