// An experiment runs as one or two loops, each of actors that fill a replay table and learners that
// consume it. With a dream, the real loop trains the model and the dream loop trains the agent. A
// LoopPlan resolves what that means for one loop, so that no service has to ask which one it is in.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "dreamweir/v1/experiment.pb.h"

namespace dreamweir::config {

// Says under which section a worker is configured: at the top level, or under `dream`.
enum class Group { kMain, kDream };

// Says what a loop's learners hold. A frozen model is only served to the dream's actors.
enum class Trainee { kAgent, kModel, kFrozenModel };

// Says what a loop's actors step, and so whether they count env_steps or dream_steps.
enum class StepSource { kEnvironment, kDream };

// Says what is stored of a step. A dream's model needs none of the agent's columns but its actions.
enum class RowFormat { kAgent, kEnvironment };

// Ties the two loops of a dream together, in steps of the real environment.
struct DreamPacing {
  double ratio = 0;            // Each real step earns this many dream steps. It may be infinite.
  int64_t unearned_steps = 0;  // The first real steps earn none.
  int64_t final_phase = 0;     // After the limit, both loops go on as if so many more steps came.
  std::optional<int64_t> env_step_limit;
};

struct LoopPlan {
  // Returns where the user writes a key of `spec`: "replay.ratio" may be "dream.replay.ratio".
  std::string Key(std::string_view key) const;
  bool is_trained() const { return trainee != Trainee::kFrozenModel; }

  // This is the experiment with the loop's own actors, replay and learners. It has no agent if the
  // loop trains the model.
  v1::ExperimentSpec spec;

  Group actor_group = Group::kMain;  // The loop's shards belong to it too.
  StepSource step_source = StepSource::kEnvironment;
  double epsilon = 0;  // The actors replace this share of the agent's actions by random ones.
  std::string table = "real";
  RowFormat row_format = RowFormat::kAgent;

  Group learner_group = Group::kMain;
  Trainee trainee = Trainee::kAgent;
  std::string metric_prefix;
  bool counts_run_updates = true;  // Its updates are the `updates` of the run's status.
  bool has_weight_subscribers = false;
  bool is_evaluated = false;
  bool checkpoints_periodically = true;
  // The first updates need no further steps, and no actor gets the weights before them.
  int64_t pretrain_updates = 0;
  // These are 0 for never.
  int64_t evaluate_every_updates = 0;
  int64_t video_every_updates = 0;

  std::optional<int64_t> step_limit;  // It counts the steps of this loop's own actors.
  std::optional<int64_t> update_limit;
  std::optional<DreamPacing> leads_dream;        // Only the real loop of a dream has this.
  std::optional<DreamPacing> follows_real_loop;  // Only a dream loop beside real actors has this.
};

// Returns the loop of the real actors.
LoopPlan RealLoop(const v1::ExperimentSpec& spec);
// Returns the loop that trains the agent, which must exist. Without a dream, it is the real loop.
LoopPlan AgentLoop(const v1::ExperimentSpec& spec);
// Returns the experiment's loops, the real one first.
std::vector<LoopPlan> LoopsOf(const v1::ExperimentSpec& spec);

inline Group GroupOf(bool dream) { return dream ? Group::kDream : Group::kMain; }

}  // namespace dreamweir::config
