#pragma once

#include <memory>

#include "common/envs/env.h"
#include "common/evaluation/observer.h"
#include "dreamweir/v1/experiment.pb.h"

namespace dreamweir::evaluation {

// Films the first evaluation.videos episodes: as `env` draws them, or else their first image.
std::unique_ptr<EvalObserver> MakeVideoRecorder(const v1::EvaluationSpec& spec, envs::Env& env,
                                                std::string prefix);

// Writes each episode to a dataset. `life_loss` is the environment's setting.
std::unique_ptr<EvalObserver> MakeEpisodeWriter(std::string directory, bool life_loss);

// The entry of a batch's column for one environment.
Array EntryOf(const Array& column, int64_t env);

}  // namespace dreamweir::evaluation
