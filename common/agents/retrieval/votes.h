// Builds plans by voting. For step t of a plan, each neighbour votes for the action that was taken
// t entries after it.
#pragma once

#include "common/agents/retrieval/memory.h"

namespace dreamweir::agents::retrieval {

struct Votes {
  // A neighbour stops voting after the end of its episode, or after the newest entry.
  Votes(const Memory& memory, const Neighbours& neighbours, int64_t horizon);

  // Returns, for each query, how many steps have at least one voter.
  Tensor Length() const { return voting.any(-1).sum(-1); }
  // Returns each voter's share of agreeing votes, [queries, horizon, k].
  Tensor Shares() const;

  // Returns the action with the most votes at each step, [queries, horizon, width]. In a tie, the
  // lexicographically lowest action wins.
  Tensor Majority() const;
  // Returns a random voter's action at each step, shaped as in Majority(). `gumbel` is Gumbel
  // noise, shaped like `voting`.
  Tensor Sample(const Tensor& gumbel) const;

  Tensor actions;  // [queries, horizon, k, width]
  Tensor voting;   // [queries, horizon, k]
};

}  // namespace dreamweir::agents::retrieval
