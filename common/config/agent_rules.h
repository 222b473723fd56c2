// What is known of an agent, or of a dream's model, before it is built. The rules lie in each
// agent's folder and need no LibTorch, so that the client and the coordinator can link them.
#pragma once

#include <absl/status/status.h>

#include <string>
#include <vector>

#include "common/config/presets.h"
#include "common/config/schema/parts.h"
#include "common/data/space.h"
#include "dreamweir/v1/experiment.pb.h"

namespace dreamweir::config {

// Holds rough figures, for the estimates of memory and speed, and for the least capacity of replay.
struct Footprint {
  double parameters = 0;
  double bytes_per_trained_step = 0;
  double bytes_per_row = 0;   // The agent's own columns and stored states take this much.
  double untrained_rows = 0;  // Each sequence has this many rows besides the trained ones.
  // In each epoch, a step takes as much arithmetic as this many forward passes without its images.
  double passes_per_trained_step = 3;
  double epochs = 1;
};

// Describes the learning-rate warm-up that takes the most updates.
struct Warmup {
  std::string key;
  int64_t updates = 0;
  std::string remedy = "shorten it";
};

// Each `spec` below is that of the loop which trains the agent, except in the two Fill methods,
// which get the whole experiment. The message of an error must begin with the key at fault.
class AgentRules {
 public:
  virtual ~AgentRules() = default;

  // Refuses settings that are each within their bounds, but do not fit together.
  virtual absl::Status Check(const v1::ExperimentSpec& /*spec*/) const { return absl::OkStatus(); }
  // Refuses an environment that the agent cannot serve with these settings.
  virtual absl::Status CheckSpaces(const v1::ExperimentSpec& /*spec*/,
                                   const Spaces& /*spaces*/) const {
    return absl::OkStatus();
  }
  // Returns whether the agent has a critic that reads env.critic_observations.
  virtual bool reads_critic_observations() const { return false; }
  virtual Footprint FootprintOf(const v1::ExperimentSpec& spec, const Spaces& spaces) const = 0;

  // Gives unset keys the values that reproduce settings version 1.
  virtual void FillFirstVersion(v1::ExperimentSpec& /*spec*/) const {}
  // Fills the unset keys whose defaults depend on other settings. It comes before the `preset` of
  // the agent's field. By default it applies ConditionalPresets(), unless `spec` is of version 1.
  virtual void FillDefaults(v1::ExperimentSpec& spec) const;
  virtual std::vector<ConditionalPreset> ConditionalPresets() const { return {}; }
  // Returns Markdown for the reference page, on whatever else FillDefaults does.
  virtual std::string DescribeDefaults() const { return ""; }

  virtual Warmup WarmupOf(const v1::ExperimentSpec& spec) const { return LongestWarmup(spec); }
  // Returns whether a run is meant to go on after its learning rate has annealed to 0.
  virtual bool outlives_annealing() const { return false; }

 protected:
  // Searches the agent's `warmup` keys, except for the one that is `unused`.
  static Warmup LongestWarmup(const v1::ExperimentSpec& spec, std::string_view unused = "");
};

// These look up a field of AgentSpec or of DreamSpec's `model`, and throw std::logic_error if it is
// not registered. agents/rules.cc and dreams/rules.cc define them.
const AgentRules& RulesOfAgent(std::string_view name);
const AgentRules& RulesOfModel(std::string_view name);

// Returns the rules of the experiment's agent or, without one, of its dream's model.
inline const AgentRules& RulesOf(const v1::ExperimentSpec& spec) {
  return HasAgent(spec) ? RulesOfAgent(AgentField(spec)->name())
                        : RulesOfModel(ModelField(spec)->name());
}

// Returns the rules' footprint, together with that of a user's encoder.
Footprint WholeFootprint(const v1::ExperimentSpec& spec, const Spaces& spaces);

// Refuses, in the name of `key`, an environment that shows anything but one image of bytes.
absl::Status CheckOneImage(std::string_view key, const v1::ExperimentSpec& spec,
                           const Spaces& spaces);

}  // namespace dreamweir::config
