#include "common/agents/model_free/actor_critic.h"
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
    model_free::Loss loss(optimizer.MeanWeights(experience.trained));
    model_.AddVTraceLoss(experience, model_free::Recorded(experience), spec_.v_trace(),
                         spec_.value_scale(), spec_.entropy_scale(), "", loss);
    return {loss.Minimize(optimizer)};
  }

 private:
  v1::ImpalaSpec spec_;
  model_free::ActorCritic model_;
};

}  // namespace

const Agent kAgent = {model_free::MakeQueuePolicy<model_free::Actor>,
                      model_free::MakeTrainer<Impala>};

}  // namespace dreamweir::agents::impala
