#include "services/actor/row_sink.h"

#include "common/agents/runtime/initial_priorities.h"

namespace dreamweir::actor {
namespace {

// Stores all that the agent will learn from: its columns, its states and its first priorities.
class AgentRowSink final : public RowSink {
 public:
  AgentRowSink(replay::ReplayWriter writer, const agents::Policy& policy)
      : RowSink(std::move(writer)), priorities_(policy) {}

  void Add(Arrays rows, const Arrays& states) override {
    writer_.Add(rows, states);
    if (const auto estimate = priorities_.Add(rows))
      writer_.Prioritize(estimate->start, estimate->priorities.values<float>());
  }

 private:
  agents::InitialPriorityEstimator priorities_;
};

// Stores what a dream's model learns from: the environment's columns, and the actions.
class EnvironmentRowSink final : public RowSink {
 public:
  EnvironmentRowSink(replay::ReplayWriter writer, const Spaces& spaces)
      : RowSink(std::move(writer)), env_columns_(BlankRows(spaces, 0)) {}

  void Add(Arrays rows, const Arrays& /*states*/) override {
    std::erase_if(rows, [&](const auto& named) { return !Keeps(named.first); });
    writer_.Add(rows, {});
  }

 private:
  bool Keeps(const std::string& name) const {
    return env_columns_.contains(name) || name.starts_with(column::Action("")) ||
           name == column::kWeightVersion;
  }

  const Arrays env_columns_;
};

}  // namespace

std::unique_ptr<RowSink> MakeRowSink(const config::LoopPlan& loop, replay::Shards shards,
                                     int64_t first_stream, const agents::Policy& policy,
                                     const Spaces& spaces) {
  if (loop.row_format == config::RowFormat::kEnvironment) {
    return std::make_unique<EnvironmentRowSink>(
        replay::ReplayWriter(std::move(shards), loop.table, first_stream), spaces);
  }
  return std::make_unique<AgentRowSink>(
      replay::ReplayWriter(std::move(shards), loop.table, first_stream, policy.state_interval()),
      policy);
}

}  // namespace dreamweir::actor
