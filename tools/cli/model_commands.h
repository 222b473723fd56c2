// The commands that need LibTorch. The client lists them, and dreamweir-model carries them out.
#pragma once

#include "tools/cli/command.h"

namespace dreamweir::cli {

inline constexpr CommandName kDoctorName = {"doctor",
                                            "Check what this machine and this build can do"};
inline constexpr CommandName kEvaluateName = {"evaluate", "Play a run's policy"};
inline constexpr CommandName kExportName = {"export",
                                            "Write a run's policy as one safetensors file"};
inline constexpr CommandName kPlayName = {"play", "Play a run's dream in a browser"};
inline constexpr CommandName kPredictName = {
    "predict", "Measure how well a run's world model foresees a dataset's episodes"};
inline constexpr CommandName kBenchLearnerName = {"bench learner",
                                                  "Time the learner's update on synthetic data"};
inline constexpr CommandName kBenchLaunchesName = {
    "bench launches", "Count a GPU's launches and bytes in one update, without a GPU"};
inline constexpr CommandName kBenchDreamName = {"bench dream",
                                                "Time a dream actor's step, with random weights"};
inline constexpr CommandName kBenchRetrievalName = {
    "bench retrieval", "Time the search of a memory of random latents, on the CPU"};

}  // namespace dreamweir::cli
