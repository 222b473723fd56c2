#include <algorithm>
#include <cmath>

#include "common/envs/builtin/simulations.h"

namespace dreamweir::envs {
namespace {

// A car in a valley, which must back up one slope to climb the other.
class Valley : public Simulation {
 public:
  State Start(Random& random) const override { return {random.Uniform(-0.6, -0.4), 0}; }

  void Observe(const State& state, Array& observations, int64_t row) const override {
    WriteVector({state[kPosition], state[kVelocity]}, observations, row);
  }

  bool Render(const State& state, Canvas& canvas) const override {
    const auto at = [](double position, double lift) {
      return Canvas::Point{(position + 0.3) / 0.95, 0.45 * std::sin(3 * position) - 0.2 + lift};
    };
    for (int i = -26; i < 14; ++i)
      canvas.Line(at(i / 20.0, 0), at((i + 1) / 20.0, 0), 0.01, Canvas::kBlack);
    canvas.Line(at(0.5, 0), at(0.5, 0.25), 0.015, Canvas::kGold);
    canvas.Disc(at(state[kPosition], 0.08), 0.07, Canvas::kRed);
    return true;
  }

 protected:
  enum { kPosition, kVelocity };

  // Whether the car has reached `goal`.
  static bool Drive(State& state, double push, double goal) {
    constexpr double kLeftWall = -1.2;
    double& position = state[kPosition];
    double& velocity = state[kVelocity];
    velocity = std::clamp(velocity + (push - 0.0025 * std::cos(3 * position)), -0.07, 0.07);
    position = std::clamp(position + velocity, kLeftWall, 0.6);
    if (position == kLeftWall && velocity < 0) velocity = 0;
    return position >= goal && velocity >= 0;
  }
};

// Left, nothing or right. -1 for each step.
class MountainCar final : public Valley {
 public:
  Description Describe() const override {
    return {{DType::kFloat32, {2}}, ActionSpace::Discrete(3), 200, false, /*frames_per_second=*/30};
  }

  Outcome Step(State& state, std::span<const double> action) const override {
    return {-1, Drive(state, 0.001 * (action[0] - 1), 0.5)};
  }
};

// +100 at the goal, less the effort.
class ContinuousMountainCar final : public Valley {
 public:
  Description Describe() const override {
    return {{DType::kFloat32, {2}},
            ActionSpace::Continuous({-1}, {1}),
            999,
            false,
            /*frames_per_second=*/30};
  }

  Outcome Step(State& state, std::span<const double> action) const override {
    const bool arrived = Drive(state, 0.0015 * std::clamp(action[0], -1.0, 1.0), 0.45);
    for (double& value : state) value = static_cast<float>(value);
    return {(arrived ? 100 : 0) - 0.1 * action[0] * action[0], arrived};
  }
};

}  // namespace

std::unique_ptr<Simulation> MakeMountainCar() { return std::make_unique<MountainCar>(); }

std::unique_ptr<Simulation> MakeContinuousMountainCar() {
  return std::make_unique<ContinuousMountainCar>();
}

}  // namespace dreamweir::envs
