#include "common/agents/runtime/synthetic_batch.h"

#include <ATen/CPUGeneratorImpl.h>

#include "common/agents/registry.h"
#include "common/agents/runtime/random_policy.h"
#include "common/base/seeds.h"
#include "common/config/schema/parts.h"
#include "common/data/user_encoder.h"

namespace dreamweir::agents {
namespace {

constexpr double kChanceOfAnEnd = 0.02;

Tensors RandomRow(const Spaces& spaces, const Tensor& is_first, at::Generator& generator) {
  Tensors row = nn::ToTensors(BlankRows(spaces, is_first.numel()));
  for (const auto& [name, column] : row) {
    column.is_floating_point() ? column.normal_(0, 1, generator)
                               : column.random_(0, 256, generator);
  }
  if (spaces.encoder != nullptr) {
    const Tensors examples = nn::ToTensors(ExampleRows(spaces, is_first.numel()));
    for (const auto& [name, type] : spaces.observations)
      row.at(column::Observation(name)) = examples.at(column::Observation(name));
  }
  if (spaces.has_action_mask) {
    // A random action is among the legal ones, so that each of its elements has one.
    Spaces discrete = spaces;
    std::erase_if(discrete.actions, [](const auto& named) { return named.second.continuous(); });
    const nn::ActionCodec codec(discrete, torch::kCPU);
    const Tensor draws = torch::rand({is_first.numel(), codec.width()}, generator);
    row[column::kActionMask] = ((draws > 0.5) | (codec.Nearest(draws) != 0)).to(torch::kUInt8);
  }
  row[column::kIsFirst] = is_first;
  row[column::kIsLast] =
      (torch::rand(is_first.sizes(), generator) < kChanceOfAnEnd).to(torch::kUInt8);
  row[column::kIsTerminal] = row[column::kIsLast];
  return row;
}

}  // namespace

Batch SyntheticBatch(const v1::ExperimentSpec& spec, const Spaces& spaces, const Trainer& trainer,
                     int64_t sequences, uint64_t seed, torch::Device device) {
  at::Generator generator = at::detail::createCPUGenerator(seed);
  const bool has_agent = config::HasAgent(spec);
  const std::unique_ptr<Policy> policy =
      has_agent ? MakePolicy(spec, spaces, device) : std::make_unique<RandomPolicy>(spaces);
  Batch batch;
  std::map<std::string, std::vector<Tensor>> columns;
  Tensors state = policy->InitialState({sequences});
  Tensor is_first = torch::ones(sequences, torch::kUInt8);
  for (int64_t t = 0; t < trainer.rows_per_sequence(); ++t) {
    Tensors row = RandomRow(spaces, is_first, generator);
    is_first = row.at(column::kIsLast);
    for (auto& [name, column] : row) column = column.to(policy->device());
    Policy::Decision decision =
        policy->Act(row, state, ActingMode::kCollect,
                    nn::SeededNoise(DeriveSeed(seed, t), 0, sequences, policy->device()));
    if (t == trainer.lead_rows()) batch.states = decision.stored_state;
    state = decision.state;
    row.merge(decision.columns);
    for (const auto& [name, column] : row) columns[name].push_back(column);
  }
  for (const auto& [name, column] : columns) batch.rows[name] = torch::stack(column).to(device);
  // As in the learner, there is a mask wherever context rows or stale rows can occur.
  if (has_agent && spec.has_dream()) {
    batch.loss_mask = batch.rows.at(column::kIsFirst) == 0;
  } else if (trainer.max_weight_lag()) {
    batch.loss_mask = torch::ones_like(batch.rows.at(column::kIsFirst), torch::kBool);
  }
  if (spec.replay().selector() == "prioritized")
    batch.importance = (1 - torch::rand(sequences, generator) / 2).to(device);
  return batch;
}

}  // namespace dreamweir::agents
