#include "services/actor/row_sink.h"

#include "tests/support/shards.h"

namespace dreamweir::test {
namespace {

// Stores a state with every second row, and gives each start its reward as its priority.
class RewardPriorityPolicy final : public agents::Policy {
 public:
  Tensors InitialState(agents::EnvSlice /*slice*/) const override { return {}; }
  Decision Act(const Tensors& /*rows*/, const Tensors& /*state*/, agents::ActingMode /*mode*/,
               const nn::Noise& /*noise*/) const override {
    return {};
  }
  int64_t state_interval() const override { return 2; }
  int64_t initial_priority_window() const override { return 1; }
  Tensor InitialPriorities(const agents::Batch& sequences) const override {
    return sequences.rows.at(column::kReward)[0];
  }
  const Tensors& weights() const override { return none_; }

 private:
  Tensors none_;
};

// Writes four rows, whose rewards are 1 to 4, and draws single rows back.
replay::ReplaySampler::Sequences WriteAndDraw(config::RowFormat format) {
  const Spaces spaces{{{"x", {DType::kFloat32, {1}}}}, {{"a", ActionSpace::Discrete(2)}}};
  const RewardPriorityPolicy policy;
  LocalShards shards(1, {1 << 24, {Kind::kPrioritized, 1}});
  const auto sink = actor::MakeRowSink({.row_format = format}, shards.Connect(), 0, policy, spaces);
  for (int t = 0; t < 4; ++t) {
    Arrays rows = BlankRows(spaces, 1);
    rows.at(column::kReward).values<float>()[0] = static_cast<float>(t + 1);
    for (const char* name : {"action/a", "behaviour/extra", column::kWeightVersion})
      rows[name] = Numbers({t});
    sink->Add(rows, {{"memory", Numbers({t})}});
  }
  Must(sink->Flush({}));
  replay::ReplaySampler::Sequences drawn;
  EXPECT_TRUE(Must(shards.Sampler(1).Sample(200, drawn, {})));
  return drawn;
}

std::map<float, double> ProbabilityByReward(const replay::ReplaySampler::Sequences& drawn) {
  std::map<float, double> probabilities;
  for (size_t i = 0; const float reward : drawn.columns.at(column::kReward).values<float>())
    probabilities[reward] = drawn.probabilities[i++];
  return probabilities;
}

TEST(RowSinkTest, AnAgentsRowsKeepItsColumnsStatesAndPriorities) {
  const auto drawn = WriteAndDraw(config::RowFormat::kAgent);
  EXPECT_TRUE(drawn.columns.contains("behaviour/extra"));
  EXPECT_TRUE(drawn.states.contains("memory"));
  const auto probabilities = ProbabilityByReward(drawn);
  EXPECT_EQ(probabilities.size(), 2);
  EXPECT_NEAR(probabilities.at(3), 0.75, 1e-6);
}

TEST(RowSinkTest, AModelsRowsKeepOnlyTheEnvironmentsColumnsAndTheActions) {
  const auto drawn = WriteAndDraw(config::RowFormat::kEnvironment);
  for (const char* name : {"observation/x", "action/a", column::kWeightVersion})
    EXPECT_TRUE(drawn.columns.contains(name)) << name;
  EXPECT_FALSE(drawn.columns.contains("behaviour/extra"));
  EXPECT_THAT(drawn.states, IsEmpty());
  EXPECT_NEAR(ProbabilityByReward(drawn).at(2), 0.25, 1e-6);
}

}  // namespace
}  // namespace dreamweir::test
