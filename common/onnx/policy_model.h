// Turns a policy into an ONNX model, by tracing its Act(). No agent has any code for this.
#pragma once

#include "common/agents/policy.h"
#include "common/data/space.h"
#include "common/onnx/builder.h"

namespace dreamweir::onnx {

enum class Audience {
  // The model stands alone, with the inputs and outputs that docs/results.md describes.
  kAnyRuntime,
  // The model lies in a safetensors export, for dreamweir.Policy. It has no data for its weights.
  // Its observations and actions are columns, under the columns' names, and it takes a mask for any
  // discrete actions.
  kPythonPackage,
};

// The policy must be on the CPU, and no other thread may be computing. The model's metadata has
// `noise`: the name and the width of each part of that input, as JSON. Throws if Act() cannot be
// traced or translated.
v1::OnnxModel ModelOf(const agents::Policy& policy, const Spaces& spaces, agents::ActingMode mode,
                      Audience audience);

}  // namespace dreamweir::onnx
