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
// `size` is the side of the image in pixels, at least kCatchCells.
std::unique_ptr<Simulation> MakeCatch(int size);
// `size` is the side of the grid, and the length of an episode.
std::unique_ptr<Simulation> MakeDeepSea(int size);
// The question comes `delay` steps after the cue.
std::unique_ptr<Simulation> MakeRecall(int delay);

}  // namespace dreamweir::envs
