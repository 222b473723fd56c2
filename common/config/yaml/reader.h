// Reads YAML and overrides into an ExperimentSpec. It checks names and types, but not values.
#pragma once

#include <absl/status/status.h>

#include <string>
#include <string_view>

#include "common/config/schema/schema.h"

namespace dreamweir::config {

// Sets the keys of `text` in `spec`, and records their places in `origins`. Errors call the text
// `name`.
absl::Status ApplyYaml(const std::string& text, const std::string& name, v1::ExperimentSpec& spec,
                       Origins& origins, bool is_stored = false);

// Applies an assignment such as "learners.count=2". The value is YAML, and null unsets the key.
// "agent=ppo" replaces the agent.
absl::Status ApplyOverride(std::string_view assignment, v1::ExperimentSpec& spec, Origins& origins);

// Gives each unset key of `message`, and of its sections, the schema's default.
void ApplyDefaults(Message& message);

// Applies an override, which must be valid, to those of its keys that are unset.
void FillUnset(std::string_view assignment, v1::ExperimentSpec& spec);

}  // namespace dreamweir::config
