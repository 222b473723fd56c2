#include "common/config/loop_plan.h"

#include <absl/strings/str_cat.h>

#include <limits>

#include "common/config/schema/parts.h"

namespace dreamweir::config {

std::string Loop::Key(std::string_view key) const {
  return absl::StrCat((key.starts_with("learners") ? trains_model : dreamed) ? "dream." : "", key);
}

Loop RealLoop(const v1::ExperimentSpec& spec) {
  Loop loop{spec, /*dreamed=*/false, /*trains_model=*/spec.has_dream()};
  if (!loop.trains_model) return loop;
  *loop.spec.mutable_learners() = spec.dream().learners();
  loop.spec.set_init_from(spec.dream().init_from());
  loop.spec.clear_agent();
  if (HasAgent(spec)) loop.spec.mutable_stop()->clear_updates();
  if (spec.dream().frozen())
    loop.spec.mutable_replay()->set_ratio(std::numeric_limits<double>::infinity());
  return loop;
}

Loop AgentLoop(const v1::ExperimentSpec& spec) {
  Loop loop{spec, /*dreamed=*/spec.has_dream()};
  if (!loop.dreamed) return loop;
  *loop.spec.mutable_actors() = spec.dream().actors();
  *loop.spec.mutable_replay() = spec.dream().replay();
  v1::StopSpec& stop = *loop.spec.mutable_stop();
  stop.has_dream_steps() ? stop.set_env_steps(stop.dream_steps()) : stop.clear_env_steps();
  return loop;
}

std::vector<Loop> LoopsOf(const v1::ExperimentSpec& spec) {
  if (spec.has_dream() && HasAgent(spec)) return {RealLoop(spec), AgentLoop(spec)};
  return {RealLoop(spec)};
}

}  // namespace dreamweir::config
