// PlaNet's planner, for a batch of environments.
#pragma once

#include <absl/functional/function_ref.h>

#include "common/agents/dreamer/networks/model.h"

namespace dreamweir::agents::dreamer {

// From plans, [horizon, candidates, count, actions], and the round, to [candidates, count].
using PlanScorer = absl::FunctionRef<Tensor(const Tensor&, int)>;

// The first action of the best plan that the cross-entropy method finds, [count, actions].
Tensor CrossEntropyMethod(const v1::PlannerSpec& spec, const nn::ActionCodec& codec,
                          PlanScorer score, const nn::Noise& noise);

// That, for the sum of the rewards that the model predicts from `state` on.
Tensor Plan(const v1::PlannerSpec& spec, const ActingModel& model, const nn::Latent& state,
            const nn::Noise& noise);

}  // namespace dreamweir::agents::dreamer
