#include "common/agents/model_free/actor_critic.h"
#include "common/agents/model_free/agents.h"

namespace dreamweir::agents::model_free {
namespace {

class Impala final : public Algorithm {
 public:
  Impala(const Scopes& scopes, const NetworkConfig& network_config)
      : spec_(network_config.spec.agent().impala()), model_(scopes, network_config) {}

  SequenceSpec sequence_spec() const override {
    return {.discount = spec_.discount(),
            .max_weight_lag = spec_.max_weight_lag(),
            .anneals = spec_.anneal()};
  }

  Trainer::Result Learn(const Experience& experience, Optimizer& optimizer,
                        const nn::Noise& /*noise*/) override {
    Loss loss(optimizer.MeanWeights(experience.trained));
    model_.AddVTraceLoss(experience, Recorded(experience), spec_.v_trace(), spec_.value_scale(),
                         spec_.entropy_scale(), "", loss);
    return {loss.Minimize(optimizer)};
  }

 private:
  v1::ImpalaSpec spec_;
  ActorCritic model_;
};

}  // namespace

const Agent kImpala = {MakeQueuePolicy<Actor>, MakeTrainer<Impala>};

}  // namespace dreamweir::agents::model_free
