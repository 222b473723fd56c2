#pragma once

#include <memory>

#include "common/envs/env.h"
#include "common/evaluation/observer.h"
#include "dreamweir/v1/experiment.pb.h"

namespace dreamweir::evaluation {

// Returns an observer that records videos of the first evaluation.videos episodes, with paths that
// begin with `prefix`. It uses Env::Render(), or else the first uint8 image observation. `env` must
// outlive the observer.
std::unique_ptr<EvalObserver> MakeVideoRecorder(const v1::EvaluationSpec& spec, envs::Env& env,
                                                std::string prefix);

// Returns an observer that writes each episode to a dataset. `life_loss` is env.life_loss.
std::unique_ptr<EvalObserver> MakeEpisodeWriter(std::string directory, bool life_loss);

// Returns a copy of one environment's entry in a batched column, without the batch axis.
Array EntryOf(const Array& column, int64_t env);

}  // namespace dreamweir::evaluation
