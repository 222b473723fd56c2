// DreamerV3, DreamerV2, Dreamer v1 and PlaNet, which differ only in their Recipe.
#include "common/agents/dreamer/policy.h"
#include "common/agents/dreamer/predictor.h"
#include "common/agents/dreamer/training/trainer.h"
#include "common/agents/registry.h"

namespace dreamweir::agents::dreamer {

const Agent kAgent = {MakePolicy, MakeTrainer, MakePredictor};

}  // namespace dreamweir::agents::dreamer
