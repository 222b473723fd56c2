// PlaNet's planner, for a batch of environments.
#pragma once

#include <absl/functional/function_ref.h>

#include "common/agents/dreamer/networks/model.h"

namespace dreamweir::agents::dreamer {

// Maps candidate plans, [horizon, candidates, count, action width], and the iteration's index to
// scores, [candidates, count].
using PlanScorer = absl::FunctionRef<Tensor(const Tensor&, int)>;

// Returns the first action of the plan that the cross-entropy method converges on,
// [count, action width]. The first action of every plan is among the `legal` ones, if those are
// defined.
Tensor CrossEntropyMethod(const v1::PlannerSpec& spec, const nn::ActionCodec& codec,
                          PlanScorer score, const nn::Noise& noise, const Tensor& legal = {});

// Runs CrossEntropyMethod() from `state`, scoring each plan by the sum of the rewards that `model`
// predicts, weighted by the predicted continuation.
Tensor Plan(const v1::PlannerSpec& spec, const ActingModel& model, const nn::Latent& state,
            const Tensor& legal, const nn::Noise& noise);

}  // namespace dreamweir::agents::dreamer
