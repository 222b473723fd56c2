#include "common/agents/runtime/exploration.h"

namespace dreamweir::agents {
namespace {

class SometimesRandom final : public Policy {
 public:
  SometimesRandom(std::unique_ptr<Policy> policy, const Spaces& spaces, double epsilon)
      : policy_(std::move(policy)), codec_(spaces, policy_->device()), epsilon_(epsilon) {}

  Tensors InitialState(EnvSlice slice) const override { return policy_->InitialState(slice); }
  const Tensors& weights() const override { return policy_->weights(); }
  bool can_be_captured() const override { return policy_->can_be_captured(); }

  // A random action is handed over as that of a context row, which every policy follows.
  Decision Act(const Tensors& rows, const Tensors& state, ActingMode mode,
               const nn::Noise& noise) const override {
    if (mode != ActingMode::kCollect) return policy_->Act(rows, state, mode, noise);
    Tensors forced = codec_.Decode(RandomAction(codec_, codec_.Legal(rows), noise));
    const Tensor draws = noise.Generate("forced", nn::Noise::Kind::kUniform, {}, 1).squeeze(-1);
    forced[column::kIsContext] = (draws < epsilon_).to(torch::kUInt8);
    forced.insert(rows.begin(), rows.end());
    return policy_->Act(forced, state, mode, noise);
  }

 private:
  std::unique_ptr<Policy> policy_;
  nn::ActionCodec codec_;
  double epsilon_;
};

}  // namespace

std::unique_ptr<Policy> WithRandomActions(std::unique_ptr<Policy> policy, const Spaces& spaces,
                                          double epsilon) {
  if (epsilon == 0) return policy;
  return std::make_unique<SometimesRandom>(std::move(policy), spaces, epsilon);
}

}  // namespace dreamweir::agents
