#include "common/agents/runtime/captured_policy.h"

#include <absl/strings/str_cat.h>

#include <algorithm>

#include "common/nn/kernels/cuda/runtime.h"

namespace dreamweir::agents {
namespace {

// A captured function has one map of inputs and one of outputs. These prefixes divide them.
constexpr std::string_view kColumnPart = "column ", kStatePart = "state ", kStoredPart = "stored ";

void AddPart(std::string_view prefix, const Tensors& part, Tensors& all) {
  for (const auto& [name, tensor] : part) all[absl::StrCat(prefix, name)] = tensor;
}

Tensors PartOf(std::string_view prefix, const Tensors& all) {
  Tensors part;
  for (const auto& [name, tensor] : all) {
    if (name.starts_with(prefix)) part[name.substr(prefix.size())] = tensor;
  }
  return part;
}

}  // namespace

absl::Status CapturedPolicy::Capture(const Policy& policy, const Arrays& rows, const Tensors& state,
                                     ActingMode mode) {
  for (const auto& [name, column] : rows) columns_.push_back(name);
  Tensors inputs;
  AddPart(kColumnPart, nn::ToTensors(rows, policy.device()), inputs);
  AddPart(kStatePart, state, inputs);
  recorder_ = nn::gpu::MakeGraphRecorder();
  const auto step = [&](const Tensors& held, const nn::Noise& noise) {
    const Policy::Decision decision =
        policy.Act(PartOf(kColumnPart, held), PartOf(kStatePart, held), mode, noise);
    Tensors outputs;
    AddPart(kColumnPart, decision.columns, outputs);
    // A state may be a view of an input, which the next call overwrites before it reads the state.
    AddPart(kStatePart, nn::Clone(decision.state), outputs);
    AddPart(kStoredPart, decision.stored_state, outputs);
    return outputs;
  };
  return graph_.Capture(*recorder_, step, inputs);
}

std::optional<Policy::Decision> CapturedPolicy::Act(const Arrays& rows, const Tensors& state,
                                                    const nn::Noise& noise) {
  if (!graph_.ready() || !std::ranges::equal(columns_, rows, {}, {}, &Arrays::value_type::first))
    return std::nullopt;
  Tensors inputs;
  for (const auto& [name, column] : rows)
    inputs[absl::StrCat(kColumnPart, name)] = nn::View(column);
  AddPart(kStatePart, state, inputs);
  const Tensors& outputs = graph_(inputs, noise);
  Policy::Decision decision;
  decision.columns = PartOf(kColumnPart, outputs);
  decision.state = PartOf(kStatePart, outputs);
  decision.stored_state = PartOf(kStoredPart, outputs);
  return decision;
}

}  // namespace dreamweir::agents
