#include "common/rl/transitions.h"

#include "common/data/space.h"

namespace dreamweir::rl {

Tensor ZeroUnless(const Tensor& keep, const Tensor& values) {
  Shape shape = keep.sizes().vec();
  shape.resize(values.dim(), 1);
  return torch::where(keep.view(shape), values, torch::zeros({}, values.options()));
}

NStepReturns ComputeNStepReturns(const Tensors& rows, int64_t n, double gamma) {
  const Tensor& reward = rows.at(column::kReward);
  const int64_t length = reward.size(0) - n;
  const auto ahead = [&](const char* name, int64_t k) {
    return rows.at(name).narrow(0, k, length);
  };

  Tensor returns = torch::zeros_like(ahead(column::kReward, 0));
  Tensor discounts = torch::ones_like(returns);
  Tensor goes_on = torch::ones_like(returns, torch::kBool);
  Tensor reached = torch::arange(length, reward.options().dtype(torch::kInt64)).unsqueeze(1);
  for (int64_t k = 0; k < n; ++k) {
    goes_on = goes_on & (ahead(column::kIsLast, k) == 0);
    if (k > 0) goes_on = goes_on & (ahead(column::kIsTerminal, k) == 0);  // A lost life.
    returns = returns + ZeroUnless(goes_on, discounts * ahead(column::kReward, k + 1));
    discounts = torch::where(goes_on, discounts * gamma, discounts);
    reached = reached + goes_on;
  }
  const Tensor done = rows.at(column::kIsTerminal).gather(0, reached) != 0;
  return {returns, done, ZeroUnless(~done, discounts), reached};
}

Tensor StackFrames(const Tensor& frames, const Tensor& is_first, int64_t count) {
  const int64_t length = frames.size(0) - count + 1;
  std::vector<Tensor> stack(count);
  Tensor same_episode = torch::ones_like(is_first.narrow(0, 0, length), torch::kBool);
  for (int64_t i = count - 1; i >= 0; --i) {
    stack[i] = ZeroUnless(same_episode, frames.narrow(0, i, length));
    same_episode = same_episode & (is_first.narrow(0, i, length) == 0);
  }
  return torch::stack(stack, 2);
}

Transitions ToTransitions(const Tensors& rows, const SequenceLayout& layout,
                          std::optional<double> gamma) {
  const int64_t lead = layout.lead();
  const Tensor& is_first = rows.at(column::kIsFirst);
  const Tensor continues = is_first.slice(0, lead) == 0;
  Transitions out;
  Tensors trained;
  for (const auto& [name, column] : rows) {
    const bool stacked = layout.frame_stack > 1 && name.starts_with(column::Observation(""));
    out.rows[name] =
        stacked ? StackFrames(column, is_first, layout.frame_stack) : column.slice(0, lead);
    if (name.starts_with(column::Action("")))
      out.previous_actions[name] = ZeroUnless(continues, column.slice(0, lead - 1, -1));
  }
  for (const char* name : {column::kReward, column::kIsLast, column::kIsTerminal})
    trained[name] = rows.at(name).slice(0, lead + layout.burn_in);
  out.previous_reward = ZeroUnless(continues, out.rows.at(column::kReward));
  out.valid = trained.at(column::kIsLast).narrow(0, 0, layout.length) == 0;
  out.reward = ZeroUnless(out.valid, trained.at(column::kReward).narrow(0, 1, layout.length));
  out.done = trained.at(column::kIsTerminal).narrow(0, 1, layout.length) != 0;
  if (gamma) out.targets = ComputeNStepReturns(trained, layout.n, *gamma);
  return out;
}

PixelControl ComputePixelControl(const Tensor& frames, const Tensor& is_last, int64_t crop,
                                 int64_t cell, double gamma, torch::ScalarType type) {
  const int64_t rows = frames.size(0);
  TORCH_CHECK(rows >= 2 && crop % cell == 0 && crop <= std::min(frames.size(2), frames.size(3)),
              "pixel control needs 2 rows, and a crop of whole cells within the frame");
  const Tensor centre = frames.narrow(2, (frames.size(2) - crop) / 2, crop)
                            .narrow(3, (frames.size(3) - crop) / 2, crop)
                            .to(type) /
                        255;
  const int64_t cells = crop / cell;
  const Tensor change = centre.diff(1, 0)
                            .abs()
                            .reshape({rows - 1, -1, cells, cell, cells, cell * frames.size(4)})
                            .mean({3, 5});
  const Tensor goes_on = (is_last.slice(0, 0, -1) == 0) & (is_last.slice(0, 1) == 0);
  const Tensor rewards = ZeroUnless(goes_on, change);

  PixelControl out{.rewards = torch::cat({rewards, rewards.slice(0, -1)})};
  std::vector<Tensor> returns = out.rewards.unbind(0);
  for (int64_t t = rows - 2; t >= 0; --t)
    returns[t] = returns[t] + gamma * ZeroUnless(goes_on[t], returns[t + 1]);
  out.returns = torch::stack(returns);
  return out;
}

}  // namespace dreamweir::rl
