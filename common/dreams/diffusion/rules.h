#pragma once

#include "common/config/agent_rules.h"

namespace dreamweir::dreams::diffusion {

const config::AgentRules& Rules();

}  // namespace dreamweir::dreams::diffusion
