// Plans: at each step, each neighbour votes for the action that was taken so many entries later.
#pragma once

#include "common/agents/retrieval/memory.h"

namespace dreamweir::agents::retrieval {

struct Votes {
  // A neighbour stops voting after the end of its episode, or after the newest entry.
  Votes(const Memory& memory, const Neighbours& neighbours, int64_t horizon);

  // [queries]: the steps for which any voter is left.
  Tensor Length() const { return voting.any(-1).sum(-1); }
  // [queries, horizon, k]: the share of the votes that each voter's action has.
  Tensor Shares() const;

  // Each [queries, horizon, width]. Of actions with equally many votes, the lowest wins.
  Tensor Majority() const;
  // `gumbel` is noise, shaped like `voting`.
  Tensor Sample(const Tensor& gumbel) const;

  Tensor actions;  // [queries, horizon, k, width]
  Tensor voting;   // [queries, horizon, k]
};

}  // namespace dreamweir::agents::retrieval
