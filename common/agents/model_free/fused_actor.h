#pragma once

#include <memory>
#include <span>
#include <vector>

#include "common/agents/model_free/torso.h"
#include "common/agents/policy.h"
#include "common/nn/kernels/cpu/policy_pass.h"

namespace dreamweir::agents::model_free {

// Is the fused twin of a policy that draws its actions from one ActionHead.
class FusedActor : public FusedPolicy {
 public:
  // Returns whether this is a small MLP on the CPU that reads only the newest observations.
  static bool Handles(const Torso& torso, const nn::Mlp& trunk, const nn::ActionHead& head,
                      const NetworkConfig& network_config);

  // `torso` and `format` must outlive it.
  FusedActor(const Torso& torso, const nn::Mlp& trunk, const nn::ActionHead& head,
             const InputFormat& format);

  Arrays Act(const Arrays& rows, const Tensors& state, ActingMode mode,
             const nn::SeededNoise& noise) final;

 private:
  // For a head with several variants, writes the one that acts in each row to `variants`, and
  // returns the columns that record it. It must first fill in the torso's extra inputs, which are
  // the last columns of `features`.
  virtual Arrays ChooseVariants(const Arrays& /*rows*/, const Tensors& /*state*/,
                                ActingMode /*mode*/, const nn::SeededNoise& /*noise*/,
                                nn::fused::Matrix /*features*/, std::span<int64_t> /*variants*/) {
    return {};
  }

  void Encode(const Arrays& rows, int64_t count);
  void GenerateNoise(const nn::SeededNoise& noise, ActingMode mode, int64_t count);
  const bool* Widen(std::span<const uint8_t> mask);
  Arrays Decode(const Array& actions) const;

  const nn::ObservationLayout& layout_;
  const int64_t feature_width_;
  const InputFormat& format_;
  nn::fused::PolicyPass pass_;
  std::unique_ptr<bool[]> legal_;
  std::vector<double> values_;
  std::vector<float> features_, noise_;
  std::vector<int64_t> variants_;
};

}  // namespace dreamweir::agents::model_free
