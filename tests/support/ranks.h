// Runs several learner ranks in one test, each on its own thread.
#pragma once

#include <future>
#include <torch/csrc/distributed/c10d/HashStore.hpp>
#include <vector>

#include "common/agents/trainer.h"
#include "common/nn/distributed/process_group.h"
#include "common/nn/kernels/cuda/runtime.h"

namespace dreamweir::test {

// Calls `function(ranks)` on each of `size` ranks, and returns the results in rank order. With
// `gpus`, rank i uses GPU i.
template <typename Function>
auto OnRanks(int size, Function function, bool gpus = false) {
  using Value = std::invoke_result_t<Function, nn::Collective&>;
  const auto store = c10::make_intrusive<c10d::HashStore>();
  std::vector<std::future<Value>> futures(size);
  for (int rank = 0; rank < size; ++rank) {
    futures[rank] = std::async(std::launch::async, [&, rank] {
      const torch::Device device = gpus ? torch::Device(torch::kCUDA, rank) : torch::kCPU;
      if (gpus) nn::gpu::Use(device);
      const auto ranks =
          nn::JoinProcessGroup(store, {.rank = rank, .size = size, .device = device});
      Value value = function(*ranks);
      // This barrier keeps a rank from leaving while another still needs it.
      ranks->AllReduce(torch::zeros(1));
      return value;
    });
  }
  std::vector<Value> values(size);
  for (int rank = 0; rank < size; ++rank) values[rank] = futures[rank].get();
  return values;
}

// Returns a copy of this rank's share of the sequences in `batch`.
inline agents::Batch ShareOf(agents::Batch batch, const nn::Collective& ranks) {
  for (auto& [name, column] : batch.rows)
    column = column.chunk(ranks.size(), 1)[ranks.rank()].clone(torch::MemoryFormat::Contiguous);
  for (auto& [name, state] : batch.states) state = state.chunk(ranks.size())[ranks.rank()].clone();
  if (batch.importance.defined())
    batch.importance = batch.importance.chunk(ranks.size())[ranks.rank()].clone();
  if (batch.loss_mask.defined())
    batch.loss_mask = batch.loss_mask.chunk(ranks.size(), 1)[ranks.rank()].contiguous();
  return batch;
}

}  // namespace dreamweir::test
