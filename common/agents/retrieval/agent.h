#pragma once

#include "common/agents/registry.h"

namespace dreamweir::agents::retrieval {

// Carries out what was done after the most similar frames in its memory.
extern const Agent kAgent;

}  // namespace dreamweir::agents::retrieval
