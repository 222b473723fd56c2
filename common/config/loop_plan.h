// An experiment as one or two loops, each of actors that fill a table and learners that consume it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "dreamweir/v1/experiment.pb.h"

namespace dreamweir::config {

struct Loop {
  const char* table() const { return dreamed ? "dream" : "real"; }
  // Where the user writes a key of `spec`: "replay.ratio" may be "dream.replay.ratio".
  std::string Key(std::string_view key) const;

  // The experiment as if this loop were all: with its actors, replay and learners, and with
  // stop.env_steps counting its steps. If it trains the model, it has no agent.
  v1::ExperimentSpec spec;
  bool dreamed = false;       // Its actors and shards are the dream's.
  bool trains_model = false;  // Its learners are.
};

// The loop of the real actors.
Loop RealLoop(const v1::ExperimentSpec& spec);
// The loop that trains the agent, which there must be. Without a dream, the same.
Loop AgentLoop(const v1::ExperimentSpec& spec);
// The real one first.
std::vector<Loop> LoopsOf(const v1::ExperimentSpec& spec);

}  // namespace dreamweir::config
