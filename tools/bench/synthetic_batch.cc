#include "tools/bench/synthetic_batch.h"

#include "common/agents/registry.h"
#include "common/base/seeds.h"

namespace dreamweir::bench {
namespace {

constexpr double kChanceOfAnEnd = 0.02;

Tensors RandomRow(const Spaces& spaces, const Tensor& is_first) {
  Tensors row = nn::ToTensors(BlankRows(spaces, is_first.numel()));
  for (const auto& [name, column] : row) {
    column.is_floating_point() ? column.normal_() : column.random_(0, 256);
  }
  row[column::kIsFirst] = is_first;
  row[column::kIsLast] = (torch::rand(is_first.sizes()) < kChanceOfAnEnd).to(torch::kUInt8);
  row[column::kIsTerminal] = row[column::kIsLast];
  return row;
}

}  // namespace

agents::Batch SyntheticBatch(const v1::ExperimentSpec& spec, const Spaces& spaces, int64_t rows,
                             uint64_t seed) {
  torch::manual_seed(seed);
  const int64_t sequences = spec.learners().batch_size();
  const auto policy = agents::MakePolicy(spec, spaces);
  agents::Batch batch;
  std::map<std::string, std::vector<Tensor>> columns;
  Tensors state = policy->InitialState(sequences);
  Tensor is_first = torch::ones(sequences, torch::kUInt8);
  for (int64_t t = 0; t < rows; ++t) {
    Tensors row = RandomRow(spaces, is_first);
    agents::Policy::Decision decision =
        policy->Act(row, state, agents::ActingMode::kSample,
                    nn::SeededNoise(DeriveSeed(seed, t), 0, sequences));
    if (t == 0) batch.states = decision.stored_state;
    state = decision.state;
    is_first = row.at(column::kIsLast);
    row.merge(decision.columns);
    for (const auto& [name, column] : row) columns[name].push_back(column);
  }
  for (const auto& [name, column] : columns) batch.rows[name] = torch::stack(column);
  return batch;
}

}  // namespace dreamweir::bench
