#include <numeric>

#include "common/agents/model_free/fused_learner.h"
#include "common/agents/registry.h"

namespace dreamweir::agents::impala {
namespace {

class Impala final : public model_free::Algorithm {
 public:
  Impala(const model_free::Scopes& scopes, const model_free::NetworkConfig& network_config)
      : spec_(network_config.spec.agent().impala()), model_(scopes, network_config) {}

  SequenceSpec sequence_spec() const override {
    return {.discount = spec_.discount(),
            .max_weight_lag = spec_.max_weight_lag(),
            .anneals = spec_.anneal()};
  }

  Trainer::Result Learn(const model_free::Experience& experience, model_free::Optimizer& optimizer,
                        const nn::Noise& /*noise*/) override {
    const model_free::Recorded recorded(experience);
    if (const auto inputs = fused_.Read(experience, recorded))
      return {LearnFused(*inputs, recorded, optimizer)};
    model_free::Loss loss(optimizer.MeanWeights(experience.trained));
    model_.AddVTraceLoss(experience, recorded, spec_.v_trace(), spec_.value_scale(),
                         spec_.entropy_scale(), "", loss);
    return {loss.Minimize(optimizer)};
  }

 private:
  Tensors LearnFused(const model_free::FusedInputs& inputs, const model_free::Recorded& recorded,
                     model_free::Optimizer& optimizer) {
    const Tensor values = fused_.Values(inputs);
    const rl::VTrace targets =
        rl::ComputeVTrace(spec_.v_trace(), recorded.steps, values,
                          fused_.LogProbability(inputs) - recorded.log_probability);
    const model_free::FusedLearner::Objective objective{.trained = recorded.steps.trained,
                                                        .advantages = targets.advantages,
                                                        .returns = targets.values,
                                                        .value_scale = spec_.value_scale(),
                                                        .entropy_scale = spec_.entropy_scale()};
    std::vector<int64_t> rows(objective.trained.numel());
    std::iota(rows.begin(), rows.end(), 0);
    Tensors metrics = fused_.Step(inputs, objective, rows, optimizer).Metrics(objective);
    metrics["explained_variance"] =
        rl::ExplainedVariance(values.slice(0, 0, -1), targets.values, objective.trained);
    return metrics;
  }

  v1::ImpalaSpec spec_;
  model_free::ActorCritic model_;
  model_free::FusedLearner fused_{model_};
};

}  // namespace

const Agent kAgent = {model_free::MakeQueuePolicy<model_free::Actor>,
                      model_free::MakeTrainer<Impala>};

}  // namespace dreamweir::agents::impala
