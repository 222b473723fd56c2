#pragma once

#include "common/nn/distributions/action_codec.h"

namespace dreamweir::agents {

// Returns the encoded actions that a policy has `chosen`, [count, width], except where one of
// `rows` comes with its own action, as a dream's context does. Every policy must call it before it
// remembers an action.
inline Tensor KeepGivenActions(const nn::ActionCodec& codec, const Tensors& rows,
                               const Tensor& chosen) {
  const auto is_context = rows.find(column::kIsContext);
  if (is_context == rows.end()) return chosen;
  return torch::where(is_context->second.unsqueeze(-1) != 0, codec.Encode(rows), chosen);
}

}  // namespace dreamweir::agents
