// The environments that ship with Dreamweir. The classic-control ones follow Gymnasium's dynamics.
#pragma once

#include <memory>

#include "common/envs/builtin/simulation.h"

namespace dreamweir::envs {

std::unique_ptr<Simulation> MakeAcrobot();
std::unique_ptr<Simulation> MakeCartPole();
std::unique_ptr<Simulation> MakeMountainCar();
std::unique_ptr<Simulation> MakeContinuousMountainCar();
std::unique_ptr<Simulation> MakePendulum();

inline constexpr int kCatchCells = 8;
// Makes Catch, whose image is `size` pixels on a side. `size` must be at least kCatchCells.
std::unique_ptr<Simulation> MakeCatch(int size, int background);
// Makes DeepSea, a test of exploration. `size` is the grid's side and an episode's length.
std::unique_ptr<Simulation> MakeDeepSea(int size);
// Makes Recall, a test of memory that asks for a cue `delay` steps after showing it.
std::unique_ptr<Simulation> MakeRecall(int delay);

}  // namespace dreamweir::envs
