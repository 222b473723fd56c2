#include "common/agents/model_free/inputs.h"

#include "common/config/schema/parts.h"
#include "common/nn/core/symlog.h"

namespace dreamweir::agents::model_free {
namespace {

constexpr char kLastAction[] = "history/action";

std::string FramesOf(const std::string& observation) { return "history/frames/" + observation; }

Tensor JoinPrevious(const Tensor& action, const Tensor& reward) {
  return torch::cat({action, nn::Symlog(reward).unsqueeze(-1)}, -1);
}

// `spec` is empty for an agent with a network of its own.
bool HasPreviousInputs(const v1::NetworkSpec& spec) {
  return spec.has_previous_inputs() ? spec.previous_inputs()
                                    : spec.has_memory() && spec.memory() != "none";
}

}  // namespace

InputFormat::InputFormat(const v1::ExperimentSpec& spec, const Spaces& spaces, torch::Device device)
    : codec_(spaces, device),
      scaling_(spec, spaces, device),
      single_(spaces),
      stacked_(spaces),
      frame_stack_(std::max(1, config::PartOf<v1::NetworkSpec>(spec).frame_stack())),
      has_previous_(HasPreviousInputs(config::PartOf<v1::NetworkSpec>(spec))),
      device_(device) {
  if (frame_stack_ == 1) return;
  for (auto& [name, type] : stacked_.observations) {
    if (!spaces.IsImage(name)) type.shape = {type.elements()};
    type.shape.back() *= frame_stack_;
  }
}

Tensor InputFormat::JoinFrames(const std::string& name, const Tensor& frames) const {
  return single_.IsImage(name) ? frames.movedim(2, 4).flatten(4) : frames.flatten(2);
}

Tensors InputFormat::FromSequences(const rl::Transitions& transitions) const {
  Tensors inputs = {{column::kIsFirst, transitions.rows.at(column::kIsFirst)}};
  for (const auto& [name, type] : single_.observations) {
    const Tensor& frames = transitions.rows.at(column::Observation(name));
    inputs[column::Observation(name)] = frame_stack_ == 1 ? frames : JoinFrames(name, frames);
  }
  if (single_.has_action_mask) inputs[kLegal] = codec_.Legal(transitions.rows);
  if (has_previous_) {
    inputs[kPrevious] = rl::ZeroUnless(
        inputs.at(column::kIsFirst) == 0,
        JoinPrevious(codec_.Encode(transitions.previous_actions), transitions.previous_reward));
  }
  return inputs;
}

Tensors InputFormat::EmptyHistory(int64_t count) const {
  Tensors history = scaling_.InitialState(count);
  if (has_previous_) history[kLastAction] = torch::zeros({count, codec_.width()}, device_);
  if (frame_stack_ == 1) return history;
  for (const auto& [name, type] : single_.observations) {
    const DType dtype = scaling_.observations().Covers(name) ? DType::kFloat32 : type.dtype;
    history[FramesOf(name)] = torch::zeros(type.Times(frame_stack_).Times(count).shape,
                                           torch::dtype(nn::ToScalarType(dtype)).device(device_));
  }
  return history;
}

Tensors InputFormat::FromStep(const Tensors& raw_rows, Tensors& history) const {
  const Tensors rows = scaling_.observations()(raw_rows);
  const Tensor& is_first = rows.at(column::kIsFirst);
  Tensors inputs = {{column::kIsFirst, is_first.unsqueeze(0)}};
  for (const auto& [name, type] : single_.observations) {
    const Tensor& newest = rows.at(column::Observation(name));
    if (frame_stack_ == 1) {
      inputs[column::Observation(name)] = newest.unsqueeze(0);
      continue;
    }
    Tensor& frames = history.at(FramesOf(name));
    frames =
        torch::cat({rl::ZeroUnless(is_first == 0, frames.slice(1, 1)), newest.unsqueeze(1)}, 1);
    inputs[column::Observation(name)] = JoinFrames(name, frames.unsqueeze(0));
  }
  if (rows.contains(column::kActionMask)) inputs[kLegal] = codec_.Legal(rows).unsqueeze(0);
  if (has_previous_) {
    const Tensor previous =
        JoinPrevious(history.at(kLastAction), scaling_.RewardInputs(rows.at(column::kReward)));
    inputs[kPrevious] = rl::ZeroUnless(is_first == 0, previous).unsqueeze(0);
  }
  return inputs;
}

void InputFormat::RememberAction(const Tensors& action_columns, Tensors& history) const {
  if (has_previous_) history[kLastAction] = codec_.Encode(action_columns);
}

Tensors SliceSteps(Tensors columns, int64_t begin, std::optional<int64_t> end) {
  for (auto& [name, column] : columns) column = column.slice(0, begin, end);
  return columns;
}

}  // namespace dreamweir::agents::model_free
