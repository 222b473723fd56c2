#pragma once

#include <memory>

#include "common/agents/policy.h"
#include "common/config/loop_plan.h"
#include "common/data/space.h"
#include "common/replay/client/replay_writer.h"

namespace dreamweir::actor {

// Takes an actor's steps to replay, in the row format of its loop.
class RowSink {
 public:
  explicit RowSink(replay::ReplayWriter writer) : writer_(std::move(writer)) {}
  virtual ~RowSink() = default;

  // Takes one row of each environment, and the states that the policy stores beside them.
  virtual void Add(Arrays rows, const Arrays& states) = 0;
  // Sends what was added, and waits until the shards have it.
  absl::Status Flush(const std::stop_token& stop) { return writer_.Flush(stop); }

  uint64_t incarnation() const { return writer_.incarnation(); }

 protected:
  replay::ReplayWriter writer_;
};

// Each environment is a stream, numbered from `first_stream`. `policy` must outlive the sink.
std::unique_ptr<RowSink> MakeRowSink(const config::LoopPlan& loop, replay::Shards shards,
                                     int64_t first_stream, const agents::Policy& policy,
                                     const Spaces& spaces);

}  // namespace dreamweir::actor
