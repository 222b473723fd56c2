// The model-free agents. Each is a Behaviour and an Algorithm, in the file of its name.
#pragma once

#include "common/agents/registry.h"

namespace dreamweir::agents::model_free {

extern const Agent kR2d2;
extern const Agent kPpo;
extern const Agent kImpala;
extern const Agent kOptionCritic;
extern const Agent kDualPolicy;
extern const Agent kDiamond;

}  // namespace dreamweir::agents::model_free
