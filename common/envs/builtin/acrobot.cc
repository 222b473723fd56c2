#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "common/envs/builtin/simulations.h"

namespace dreamweir::envs {
namespace {

using std::numbers::pi;

// Two angles, then their rates.
using Motion = std::array<double, 4>;

// Sutton and Barto's equations, for two links of mass, length and inertia 1.
Motion Derivative(const Motion& motion, double torque) {
  constexpr double kGravity = 9.8;
  constexpr double kCenter = 0.5;  // Of each link's mass.
  constexpr double kOuterInertia = kCenter * kCenter + 1;
  const auto [inner, outer, inner_rate, outer_rate] = motion;
  const double coupling = kOuterInertia + kCenter * std::cos(outer);
  const double inertia = 2 * coupling + 1;
  const double bend = kCenter * std::sin(outer);
  const double outer_load = kCenter * kGravity * std::sin(inner + outer);
  const double inner_load = -bend * outer_rate * (outer_rate + 2 * inner_rate) +
                            (kCenter + 1) * kGravity * std::sin(inner) + outer_load;
  const double outer_acceleration =
      (torque + coupling / inertia * inner_load - bend * inner_rate * inner_rate - outer_load) /
      (kOuterInertia - coupling * coupling / inertia);
  return {inner_rate, outer_rate, -(coupling * outer_acceleration + inner_load) / inertia,
          outer_acceleration};
}

Motion Moved(Motion motion, const Motion& derivative, double time) {
  for (size_t i = 0; i < motion.size(); ++i) motion[i] += time * derivative[i];
  return motion;
}

Motion RungeKutta(const Motion& start, double torque, double time) {
  const Motion k1 = Derivative(start, torque);
  const Motion k2 = Derivative(Moved(start, k1, time / 2), torque);
  const Motion k3 = Derivative(Moved(start, k2, time / 2), torque);
  const Motion k4 = Derivative(Moved(start, k3, time), torque);
  return Moved(Moved(Moved(Moved(start, k1, time / 6), k2, time / 3), k3, time / 3), k4, time / 6);
}

// Swing the tip of a two-link chain above a line, with torque on the middle joint. -1 for each step
// until then.
class Acrobot final : public Simulation {
 public:
  Description Describe() const override {
    return {{DType::kFloat32, {6}}, ActionSpace::Discrete(3), 500, false, /*frames_per_second=*/15};
  }

  State Start(Random& random) const override {
    State state(4);
    for (double& value : state) value = static_cast<float>(random.Uniform(-0.1, 0.1));
    return state;
  }

  Outcome Step(State& state, std::span<const double> action) const override {
    const Motion next = RungeKutta({state[0], state[1], state[2], state[3]}, action[0] - 1, 0.2);
    state = {std::remainder(next[0], 2 * pi), std::remainder(next[1], 2 * pi),
             std::clamp(next[2], -4 * pi, 4 * pi), std::clamp(next[3], -9 * pi, 9 * pi)};
    const bool above = -std::cos(state[0]) - std::cos(state[0] + state[1]) > 1;
    return {above ? 0.0 : -1.0, above};
  }

  bool Render(const State& state, Canvas& canvas) const override {
    constexpr double kLink = 0.45;
    const Canvas::Point joint{kLink * std::sin(state[0]), -kLink * std::cos(state[0])};
    const double outer = state[0] + state[1];
    canvas.Line({-1, kLink}, {1, kLink}, 0.01, Canvas::kGrey);
    canvas.Line({0, 0}, joint, 0.04, Canvas::kBlue);
    canvas.Line(joint, {joint.x + kLink * std::sin(outer), joint.y - kLink * std::cos(outer)}, 0.04,
                Canvas::kRed);
    return true;
  }

  void Observe(const State& state, Array& observations, int64_t row) const override {
    WriteVector({std::cos(state[0]), std::sin(state[0]), std::cos(state[1]), std::sin(state[1]),
                 state[2], state[3]},
                observations, row);
  }
};

}  // namespace

std::unique_ptr<Simulation> MakeAcrobot() { return std::make_unique<Acrobot>(); }

}  // namespace dreamweir::envs
