#include "common/agents/retrieval/votes.h"

namespace dreamweir::agents::retrieval {
namespace {

// The action of the voter with the highest score.
Tensor Elect(const Votes& votes, const Tensor& scores) {
  const Tensor winner = scores.masked_fill(~votes.voting, -INFINITY).argmax(-1, /*keepdim=*/true);
  return votes.actions.take_along_dim(winner.unsqueeze(-1), 2).squeeze(2);
}

}  // namespace

Votes::Votes(const Memory& memory, const Neighbours& neighbours, int64_t horizon) {
  const Tensor numbers = neighbours.entries.unsqueeze(1) +
                         torch::arange(horizon, neighbours.entries.options()).unsqueeze(-1);
  const Entries entries = memory.At(numbers);
  actions = entries.action;
  voting = neighbours.distances.isfinite().unsqueeze(1) & (numbers < memory.count()) &
           (entries.is_end.cumsum(1) == entries.is_end);
}

Tensor Votes::Shares() const {
  const Tensor agree = (actions.unsqueeze(2) == actions.unsqueeze(3)).all(-1);
  return (agree & voting.unsqueeze(2)).sum(-1).to(actions.scalar_type()) /
         voting.sum(-1, true).clamp_min(1);
}

Tensor Votes::Majority() const {
  // Vectors are ordered by the first component in which they differ.
  const Tensor difference = actions.unsqueeze(3) - actions.unsqueeze(2);
  const Tensor first = (difference != 0).to(torch::kUInt8).argmax(-1, /*keepdim=*/true);
  const Tensor lower_ones = (difference.gather(-1, first).squeeze(-1) > 0).sum(-1);
  const int64_t k = voting.size(-1);
  return Elect(*this, Shares() * (2 * k * k) - lower_ones);
}

Tensor Votes::Sample(const Tensor& gumbel) const { return Elect(*this, gumbel); }

}  // namespace dreamweir::agents::retrieval
