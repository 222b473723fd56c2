#include "common/agents/runtime/initial_priorities.h"

#include "common/data/space.h"

namespace dreamweir::agents {

std::optional<InitialPriorityEstimator::Estimate> InitialPriorityEstimator::Add(
    const Arrays& rows) {
  const int64_t needed = policy_.initial_priority_window();
  if (needed == 0) return std::nullopt;
  const c10::InferenceMode inference;
  Tensors& newest = recent_.emplace_back();
  for (const auto& [name, column] : rows) {
    if (column.type().shape.size() == 1) newest[name] = nn::View(column).clone();
  }
  if (std::ssize(recent_) > needed) recent_.pop_front();
  const int64_t start = ++added_ - needed;
  if (start < 0 || start % policy_.state_interval() != 0) return std::nullopt;

  Batch sequences;
  for (const auto& [name, unused] : newest) {
    std::vector<Tensor> steps;
    steps.reserve(needed);
    for (const Tensors& step : recent_) steps.push_back(step.at(name));
    sequences.rows[name] = torch::stack(steps);
  }
  if (const auto is_context = sequences.rows.extract(column::kIsContext))
    sequences.loss_mask = is_context.mapped() == 0;
  return Estimate{start, nn::ToArrays({{"", policy_.InitialPriorities(sequences)}}).at("")};
}

}  // namespace dreamweir::agents
