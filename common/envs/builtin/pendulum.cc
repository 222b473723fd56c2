#include <algorithm>
#include <cmath>
#include <numbers>

#include "common/envs/builtin/simulations.h"

namespace dreamweir::envs {
namespace {

using std::numbers::pi;

// Swing a pendulum up and hold it, with too little torque to lift it directly.
class Pendulum final : public Simulation {
 public:
  Description Describe() const override {
    return {{DType::kFloat32, {3}},
            ActionSpace::Continuous({-kMaxTorque}, {kMaxTorque}),
            200,
            false,
            /*frames_per_second=*/30};
  }

  State Start(Random& random) const override {
    return {random.Uniform(-pi, pi), random.Uniform(-1, 1)};
  }

  Outcome Step(State& state, std::span<const double> action) const override {
    // Gymnasium keeps the torque, and what is computed from it alone, in single precision.
    const float torque = std::clamp(static_cast<float>(action[0]), -kMaxTorque, kMaxTorque);
    const double from_upright = std::remainder(state[kAngle], 2 * pi);
    const double cost =
        from_upright * from_upright + 0.1 * state[kSpin] * state[kSpin] + 0.001 * torque * torque;
    const double spin_rate =
        1.5 * kGravity * std::sin(state[kAngle]) + static_cast<double>(3 * torque);
    state[kSpin] = std::clamp(state[kSpin] + spin_rate * kTimeStep, -kMaxSpin, kMaxSpin);
    state[kAngle] += state[kSpin] * kTimeStep;
    return {-cost};
  }

  void Observe(const State& state, Array& observations, int64_t row) const override {
    WriteVector({std::cos(state[kAngle]), std::sin(state[kAngle]), state[kSpin]}, observations,
                row);
  }

  bool Render(const State& state, Canvas& canvas) const override {
    canvas.Line({0, 0}, {-0.75 * std::sin(state[kAngle]), 0.75 * std::cos(state[kAngle])}, 0.07,
                Canvas::kRed);
    canvas.Disc({0, 0}, 0.03, Canvas::kBlack);
    return true;
  }

 private:
  enum { kAngle, kSpin };

  static constexpr float kMaxTorque = 2;
  static constexpr double kMaxSpin = 8;
  static constexpr double kGravity = 10;
  static constexpr double kTimeStep = 0.05;
};

}  // namespace

std::unique_ptr<Simulation> MakePendulum() { return std::make_unique<Pendulum>(); }

}  // namespace dreamweir::envs
