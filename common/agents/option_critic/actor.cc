#include "common/agents/option_critic/actor.h"

#include <algorithm>

#include "common/agents/model_free/fused_actor.h"
#include "common/nn/kernels/arithmetic.h"

namespace dreamweir::agents::option_critic {
namespace {

class FusedOptionActor final : public model_free::FusedActor {
 public:
  FusedOptionActor(const OptionActor& actor, const model_free::InputFormat& format)
      : FusedActor(actor.torso, actor.trunk, actor.head, format),
        count_(actor.count),
        choice_(actor.choice),
        termination_(actor.termination) {}

 private:
  Arrays ChooseVariants(const Arrays& rows, const Tensors& state, ActingMode mode,
                        const nn::SeededNoise& noise, nn::fused::Matrix features,
                        std::span<int64_t> options) override {
    const int64_t envs = features.rows;
    std::vector<float> thresholds(envs), scores(envs * count_);
    noise.Fill("termination", nn::Noise::Kind::kUniform, 1, thresholds.data(), 1);
    if (mode != ActingMode::kGreedy)
      noise.Fill("option", nn::Noise::Kind::kGumbel, count_, scores.data(), count_);
    Arrays columns = {{kOption, Array({DType::kInt64, {envs}})},
                      {kPreviousOption, Array({DType::kInt64, {envs}})},
                      {kEnded, Array({DType::kUint8, {envs}})}};
    const auto is_first = rows.at(column::kIsFirst).values<uint8_t>();
    const auto previous = columns.at(kPreviousOption).values<int64_t>();
    const auto ended = columns.at(kEnded).values<uint8_t>();
    int64_t* held = state.at(kOption).data_ptr<int64_t>();
    for (int64_t first = 0; first < envs; first += nn::fused::MlpPass::kRows) {
      const int64_t end = std::min(envs, first + nn::fused::MlpPass::kRows);
      for (int64_t env = first; env < end; ++env) {
        previous[env] = is_first[env] != 0 ? -1 : held[env];
        float* one_hot = features[env] + features.columns - count_;
        for (int64_t i = 0; i < count_; ++i) one_hot[i] = i == previous[env] ? 1 : 0;
        choice_.SetInput(env - first, features[env]);
        termination_.SetInput(env - first, features[env]);
      }
      choice_.Forward(end - first);
      termination_.Forward(end - first);
      for (int64_t env = first; env < end; ++env) {
        const bool ends = thresholds[env] < TerminationOf(env - first, previous[env]);
        ended[env] = ends ? 1 : 0;
        options[env] = held[env] =
            ends || previous[env] < 0 ? Best(env - first, &scores[env * count_]) : previous[env];
      }
    }
    std::ranges::copy(options, columns.at(kOption).values<int64_t>().begin());
    return columns;
  }

  float TerminationOf(int64_t row, int64_t option) const {
    return option < 0 ? 0 : nn::fused::Sigmoid(termination_.output(0)[option][row]);
  }

  // Adds a row's logits to `scores`, and returns the option with the highest.
  int64_t Best(int64_t row, float* scores) const {
    for (int64_t i = 0; i < count_; ++i) scores[i] += choice_.output(0)[i][row];
    return std::max_element(scores, scores + count_) - scores;
  }

  int64_t count_;
  nn::fused::MlpPass choice_, termination_;
};

}  // namespace

OptionActor::OptionActor(const nn::Scope& scope, const model_free::NetworkConfig& network_config)
    : count(network_config.spec.agent().option_critic().options()),
      torso(scope, "actor", network_config, count),
      trunk(network_config.Trunk(scope / "policy", torso.size())),
      head(scope / "policy" / "output", network_config.TrunkWidth(torso.size()),
           network_config.format.codec(), count, network_config.policy_style()),
      choice(network_config.Head(scope / "choice", torso.size(), count, 0.01)),
      termination(network_config.Head(scope / "termination", torso.size(), count, 0.01)),
      acting_(network_config.acting),
      device_(scope.device()) {}

Tensors OptionActor::InitialState(EnvSlice slice) const {
  Tensors state = torso.InitialState(slice.count);
  state[kOption] = torch::full({slice.count}, -1, torch::dtype(torch::kInt64).device(device_));
  return state;
}

// Terminations are drawn in every mode: no threshold on β would give options their usual length.
OptionActor::Choice OptionActor::Choose(const Tensors& inputs, Tensors& state, ActingMode mode,
                                        const nn::Noise& noise) const {
  const Tensor previous =
      state.at(kOption).unsqueeze(0).masked_fill(inputs.at(column::kIsFirst) != 0, -1);
  const model_free::Torso::Output output = torso.Advance(inputs, state, OneHot(previous));
  const Tensor ended =
      noise.Generate("termination", nn::Noise::Kind::kUniform, {1}, 1).squeeze(-1) <
      Termination(output.hidden, OneHot(previous));
  Tensor scores = choice(output.hidden);
  if (mode != ActingMode::kGreedy)
    scores += noise.Generate("option", nn::Noise::Kind::kGumbel, {1}, count);
  const Tensor option = torch::where(ended | (previous < 0), scores.argmax(-1), previous);
  state[kOption] = option[0];

  Choice chosen = model_free::ChooseAction(head, Actions(output.hidden, OneHot(option), inputs),
                                           acting_, mode, noise);
  chosen.features = output.features;
  chosen.columns.insert(
      {{kOption, option}, {kPreviousOption, previous}, {kEnded, ended.to(torch::kUInt8)}});
  return chosen;
}

std::unique_ptr<FusedPolicy> OptionActor::Fuse(
    const model_free::NetworkConfig& network_config) const {
  // The other two networks are no larger than the policy's.
  if (!model_free::FusedActor::Handles(torso, trunk, head, network_config)) return nullptr;
  return std::make_unique<FusedOptionActor>(*this, network_config.format);
}

}  // namespace dreamweir::agents::option_critic
