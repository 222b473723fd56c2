#pragma once

#include "common/agents/policy.h"
#include "common/dreams/dream.h"
#include "common/run/summary.h"
#include "tools/model/play/keymap.h"

namespace dreamweir::cli {

// Steps one dream in response to the requests of the play page.
class Game {
 public:
  // `dream` must have one environment, with details enabled. It and `agent`, which may be null,
  // must outlive this object.
  Game(dreams::Dream& dream, const agents::Policy* agent, Keymap keymap)
      : dream_(dream), agent_(agent), keymap_(std::move(keymap)) {}

  // Resets or steps the dream, and returns the new frame and its figures. A request has "reset":
  // true, or a "driver", which is person, agent or recording. It may have the "keys" that are held,
  // and "details": true.
  absl::StatusOr<Json> Answer(const Json& request);

 private:
  // Starts an episode, and lets the agent see its context.
  absl::Status Reset();
  absl::Status Step(const std::string& driver, const std::set<std::string>& keys);
  // Shows the agent the current row, and returns `action` or, without one, the agent's choice.
  Arrays Consult(const std::optional<Arrays>& action);
  int64_t RecordedActionsLeft() const;
  bool Flag(const char* name) const { return row_.at(name).values<uint8_t>()[0] != 0; }

  dreams::Dream& dream_;
  const agents::Policy* agent_;
  Keymap keymap_;
  Arrays row_, action_;
  Tensors agent_state_;
  uint64_t turns_ = 0;
  int64_t steps_ = 0;
  double total_reward_ = 0;
};

}  // namespace dreamweir::cli
