// Declares the rules of every agent in registry.def.
#pragma once

#include "common/config/agent_rules.h"

#define DW_AGENT(field, agent, rules)  \
  namespace dreamweir::agents::rules { \
  const config::AgentRules& Rules();   \
  }
#include "common/agents/registry.def"
#undef DW_AGENT
