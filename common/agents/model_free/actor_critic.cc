#include "common/agents/model_free/actor_critic.h"

#include "common/agents/model_free/fused_actor.h"

namespace dreamweir::agents::model_free {

ActingNetwork::Choice ChooseAction(const nn::ActionHead& head,
                                   const nn::ActionDistribution& distribution,
                                   const v1::ActingSpec& acting, ActingMode mode,
                                   const nn::Noise& noise) {
  Tensor draws = head.GenerateNoise(noise, {1});
  if (mode == ActingMode::kGreedy) draws.zero_();
  const nn::ActionDistribution::SampledAction drawn =
      mode == ActingMode::kCollect && acting.uniform() ? distribution.SampleUniformly(draws)
                                                       : distribution.SampleAction(draws);
  ActingNetwork::Choice choice{
      .action = drawn.action,
      .columns = {{kLogProbability, drawn.log_probability}, {kDistribution, drawn.parameters}}};
  if (drawn.parameters.size(-1) > drawn.action.size(-1))
    choice.columns[kUnclippedAction] = drawn.action;
  return choice;
}

Tensor UnclippedActions(const Experience& experience) {
  const Tensors& rows = experience.transitions.rows;
  return rows.contains(kUnclippedAction) ? rows.at(kUnclippedAction).slice(0, 0, -1)
                                         : experience.actions;
}

Recorded::Recorded(const Experience& experience)
    : steps{experience.transitions.reward, experience.discounts, experience.trained},
      actions(UnclippedActions(experience)),
      log_probability(experience.transitions.rows.at(kLogProbability).slice(0, 0, -1)) {}

Actor::Actor(const nn::Scope& scope, const NetworkConfig& network_config, const std::string& name)
    : acting_(network_config.acting),
      torso_(scope, name, network_config),
      trunk_(network_config.Trunk(scope / name / "policy", torso_.size())),
      head_(scope / name / "policy" / "output", network_config.TrunkWidth(torso_.size()),
            network_config.format.codec(), 1, network_config.policy_style()) {}

ActingNetwork::Choice Actor::Choose(const Tensors& inputs, Tensors& state, ActingMode mode,
                                    const nn::Noise& noise) const {
  const Torso::Output output = torso_.Advance(inputs, state);
  Choice choice = ChooseAction(head_, Distribution(output.hidden, inputs), acting_, mode, noise);
  choice.features = output.features;
  return choice;
}

std::unique_ptr<FusedPolicy> Actor::Fuse(const NetworkConfig& network_config) const {
  if (!FusedActor::Handles(torso_, trunk_, head_, network_config)) return nullptr;
  return std::make_unique<FusedActor>(torso_, trunk_, head_, network_config.format);
}

ActorCritic::ActorCritic(const Scopes& scopes, const NetworkConfig& network_config,
                         const std::string& name)
    : actor(scopes.acting, network_config, name),
      critic(scopes.training / name / "value", network_config, actor.torso().size(), 1),
      pixels(scopes.training / name, network_config, actor.torso().size()) {}

void ActorCritic::AddVTraceLoss(const Experience& experience, const Recorded& recorded,
                                const v1::VTraceSpec& trace, double value_scale,
                                double entropy_scale, const std::string& prefix, Loss& loss) const {
  const Torso::Output torso = actor.torso()(experience.inputs, experience.states);
  const Tensor& all_hidden = torso.hidden;
  const Tensor hidden = all_hidden.slice(0, 0, -1);
  const Tensor values = Value(all_hidden, experience.inputs);
  const nn::ActionDistribution policy = actor.Distribution(hidden, experience.inputs);
  const Tensor log_probability = policy.LogProbability(recorded.actions);
  const rl::VTrace targets =
      rl::ComputeVTrace(trace, recorded.steps, values, log_probability - recorded.log_probability);

  loss.Add(prefix + "loss/policy", 1, -log_probability * targets.advantages);
  loss.Add(prefix + "loss/value", value_scale,
           (values.slice(0, 0, -1) - targets.values).square() / 2);
  loss.Add(prefix + "policy_entropy", -entropy_scale, policy.Entropy());
  loss.AddEncoderLosses(torso.losses, prefix);
  loss.Note(prefix + "value", targets.values);
  loss.Report(prefix + "explained_variance",
              rl::ExplainedVariance(values.slice(0, 0, -1), targets.values, experience.trained));
  pixels.AddLoss(hidden, experience.actions, experience.pixel_returns, loss);
}

}  // namespace dreamweir::agents::model_free
