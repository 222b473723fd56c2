#include "common/agents/rules.h"

#include <absl/strings/str_cat.h>

#include <stdexcept>

namespace dreamweir::config {

const AgentRules& RulesOfAgent(std::string_view name) {
#define DW_AGENT(field, agent, rules) \
  if (name == #field) return agents::rules::Rules();
#include "common/agents/registry.def"  // NOLINT(readability-duplicate-include)
#undef DW_AGENT
  throw std::logic_error(absl::StrCat("agent.", name, " has no line in agents/registry.def"));
}

}  // namespace dreamweir::config
