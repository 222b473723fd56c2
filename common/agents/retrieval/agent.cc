// An agent that carries out what was done after the most similar frames in its memory.
#include "common/agents/registry.h"
#include "common/agents/retrieval/model.h"
#include "common/agents/retrieval/trainer.h"
#include "common/agents/retrieval/votes.h"
#include "common/agents/runtime/exploration.h"
#include "common/agents/runtime/given_actions.h"
#include "common/nn/graphs/trace.h"

namespace dreamweir::agents::retrieval {
namespace {

class RetrievalPolicy final : public Policy {
 public:
  RetrievalPolicy(const v1::ExperimentSpec& spec, const Spaces& spaces, torch::Device device)
      : spec_(spec.agent().retrieval()), model_(spec, spec_.model(), spaces, device) {
    for (const auto& [name, weight] : model_.parameters()) weight.requires_grad_(false);
  }

  Tensors InitialState(EnvSlice slice) const override {
    const int64_t width = weights().at("memory/action").size(-1);
    return {{"plan", torch::zeros({slice.count, spec_.plan_horizon(), width}, device())},
            {"left", torch::zeros(slice.count, torch::device(device()).dtype(torch::kInt64))}};
  }

  Decision Act(const Tensors& rows, const Tensors& state, ActingMode mode,
               const nn::Noise& noise) const override {
    const Code code = model_.Encode(rows);
    Tensor plan = state.at("plan");
    Tensor left = state.at("left") * (rows.at(column::kIsFirst) == 0);
    // Only an environment without a plan needs a search, but a trace cannot choose by values.
    const Tensor envs =
        nn::IsTracing() ? torch::arange(left.size(0)) : (left == 0).nonzero().squeeze(-1);
    if (envs.numel() > 0) {
      const Votes votes(model_.memory(),
                        model_.Search(Code::From(nn::Select(code.ToState(), envs))),
                        spec_.plan_horizon());
      plan = plan.index_copy(0, envs, Elect(votes, envs, noise))
                 .where((left == 0).view({-1, 1, 1}), plan);
      left = left.index_copy(0, envs, votes.Length()).where(left == 0, left);
    }

    const nn::ActionCodec& codec = model_.actions();
    const Tensor planned = codec.Encode(model_.ToColumns(plan.select(1, 0)));
    const Tensor legal = codec.Legal(rows);
    // An empty memory has no plan.
    Tensor has_plan = (left > 0).unsqueeze(-1);
    if (legal.defined()) has_plan = has_plan & (legal | (planned == 0)).all(-1, /*keepdim=*/true);
    Tensor action = planned.where(has_plan, RandomAction(codec, legal, noise));
    if (mode == ActingMode::kCollect)
      action = Explore(spec_.exploration(), codec, action, legal, noise);
    action = KeepGivenActions(codec, rows, action);
    // After another action than the planned one, the rest of the plan is void.
    const Tensor followed = (action == planned).all(-1);
    Decision decision{codec.Decode(action), code.ToState()};
    decision.state.insert(
        {{"plan", plan.roll(-1, 1)}, {"left", (left - 1).clamp_min(0) * followed}});
    return decision;
  }

  const Tensors& weights() const override { return model_.weights(); }
  bool can_be_captured() const override { return false; }

 private:
  Tensor Elect(const Votes& votes, const Tensor& envs, const nn::Noise& noise) const {
    if (!spec_.sample_votes()) return votes.Majority();
    const Tensor gumbel = noise.Generate("votes", nn::Noise::Kind::kGumbel, {spec_.plan_horizon()},
                                         votes.voting.size(-1));
    return votes.Sample(gumbel.transpose(0, 1).index_select(0, envs));
  }

  v1::RetrievalAgentSpec spec_;
  Model model_;
};

class RetrievalPredictor final : public Predictor {
 public:
  RetrievalPredictor(const v1::ExperimentSpec& spec, const Spaces& spaces, torch::Device device)
      : model_(spec, spec.agent().retrieval().model(), spaces, device) {}

  Belief Decode(const Tensors& state) const override {
    const Code code = Code::From(state);
    const Tensor nearest = model_.Search(code).entries.select(-1, 0);
    return {{{model_.image_name(), model_.Decode(code.mean)}},
            model_.memory().At(nearest).reward,
            code.mean};
  }

  Tensors Imagine(const Tensors& state, const Tensors& actions,
                  const nn::Noise& noise) const override {
    const Entries next = model_.Successor(Code::From(state), actions, noise);
    return Code{next.mean, next.log_variance}.ToState();
  }

  const Tensors& weights() const override { return model_.weights(); }

 private:
  Model model_;
};

template <typename Base, typename Derived>
std::unique_ptr<Base> Make(const v1::ExperimentSpec& spec, const Spaces& spaces,
                           torch::Device device) {
  return std::make_unique<Derived>(spec, spaces, device);
}

std::unique_ptr<Trainer> MakeOwnTrainer(const v1::ExperimentSpec& spec, const Spaces& spaces,
                                        torch::Device device, nn::Collective& ranks) {
  return MakeTrainer(spec, spec.agent().retrieval().model(), spec.learners(), spaces, device,
                     ranks);
}

}  // namespace

const Agent kAgent = {Make<Policy, RetrievalPolicy>, MakeOwnTrainer,
                      Make<Predictor, RetrievalPredictor>};

}  // namespace dreamweir::agents::retrieval
