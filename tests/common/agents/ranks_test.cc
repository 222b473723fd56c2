#include <future>
#include <torch/csrc/distributed/c10d/HashStore.hpp>

#include "common/agents/registry.h"
#include "common/envs/registry.h"
#include "common/nn/process_group.h"
#include "tests/support/tensors.h"
#include "tools/bench/synthetic_batch.h"

namespace dreamweir::test {
namespace {

// The state after a few updates on this rank's share of `batch`.
Tensors Train(const v1::ExperimentSpec& spec, const Spaces& spaces, agents::Batch batch,
              nn::Collective& ranks) {
  const int64_t count = spec.learners().batch_size() / ranks.size();
  const int64_t first = ranks.rank() * count;
  for (auto& [name, column] : batch.rows) column = column.narrow(1, first, count).contiguous();
  for (auto& [name, state] : batch.states) state = state.narrow(0, first, count);
  const auto trainer = agents::MakeTrainer(spec, spaces, torch::kCPU, ranks);
  for (const uint64_t seed : {0, 1, 2}) trainer->Update(batch, nn::SeededNoise(seed, first, count));
  return trainer->state();
}

TEST(RanksTest, TwoRanksStayIdenticalAndTrainAsOneDoes) {
  // With a large eps the optimizer does not blow rounding errors up to whole steps.
  const auto spec = TinySpec({"agent.dreamer_v3.optimizer.eps=1e-2"});
  const Spaces spaces = Must(envs::SpacesOf(spec.env()));
  const agents::Batch batch =
      bench::SyntheticBatch(spec, spaces, spec.learners().sequence_length() + 1, 0);
  const auto store = c10::make_intrusive<c10d::HashStore>();
  const auto rank = [&](int index) {
    return Train(spec, spaces, batch,
                 *nn::JoinProcessGroup(store, index, 2, "127.0.0.1", absl::Seconds(60)));
  };
  auto other = std::async(std::launch::async, rank, 1);
  const Tensors first = rank(0);
  EXPECT_TRUE(CloseOverall(other.get(), first, 0));

  nn::Collective alone;
  for (const auto& [name, tensor] : Train(spec, spaces, batch, alone)) {
    EXPECT_TRUE(CloseEach(first.at(name), tensor, 1e-5)) << name;
  }
}

}  // namespace
}  // namespace dreamweir::test
