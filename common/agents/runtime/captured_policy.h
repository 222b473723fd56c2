#pragma once

#include <memory>
#include <optional>

#include "common/agents/policy.h"
#include "common/nn/graphs/captured_function.h"

namespace dreamweir::agents {

// Replays a policy's step on a GPU as one CUDA graph, which follows later changes to its weights.
class CapturedPolicy {
 public:
  // Captures a step on these rows and this state, and checks a replay. `policy` must outlive it.
  absl::Status Capture(const Policy& policy, const Arrays& rows, const Tensors& state,
                       ActingMode mode);

  // Does what Policy::Act() does, or returns nullopt unless a step on such columns was captured.
  // The next call overwrites the decision's tensors.
  std::optional<Policy::Decision> Act(const Arrays& rows, const Tensors& state,
                                      const nn::Noise& noise);

 private:
  std::unique_ptr<nn::GraphRecorder> recorder_;
  nn::CapturedFunction graph_;
  std::vector<std::string> columns_;
};

}  // namespace dreamweir::agents
