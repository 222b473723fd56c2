#include <cmath>
#include <numbers>

#include "common/envs/builtin/simulations.h"

namespace dreamweir::envs {
namespace {

// Push a cart left or right to keep its pole up. +1 for each step.
class CartPole final : public Simulation {
 public:
  Description Describe() const override {
    return {{DType::kFloat32, {4}}, ActionSpace::Discrete(2), 500, false, /*frames_per_second=*/50};
  }

  State Start(Random& random) const override {
    State state(4);
    for (double& value : state) value = random.Uniform(-0.05, 0.05);
    return state;
  }

  Outcome Step(State& state, std::span<const double> action) const override {
    const double force = action[0] == 1 ? kForce : -kForce;
    const double cos = std::cos(state[kAngle]);
    const double sin = std::sin(state[kAngle]);
    const double push = (force + kPoleMoment * state[kSpin] * state[kSpin] * sin) / kTotalMass;
    const double spin_rate = (kGravity * sin - cos * push) /
                             (kHalfLength * (4.0 / 3 - kPoleMass * cos * cos / kTotalMass));
    const double acceleration = push - kPoleMoment * spin_rate * cos / kTotalMass;
    state[kPosition] += kTimeStep * state[kVelocity];
    state[kVelocity] += kTimeStep * acceleration;
    state[kAngle] += kTimeStep * state[kSpin];
    state[kSpin] += kTimeStep * spin_rate;
    return {1, std::abs(state[kPosition]) > kTrackEnd || std::abs(state[kAngle]) > kFallen};
  }

  void Observe(const State& state, Array& observations, int64_t row) const override {
    WriteVector({state[kPosition], state[kVelocity], state[kAngle], state[kSpin]}, observations,
                row);
  }

  bool Render(const State& state, Canvas& canvas) const override {
    const Canvas::Point cart{0.85 * state[kPosition] / kTrackEnd, -0.4};
    canvas.Line({-1, cart.y}, {1, cart.y}, 0.01, Canvas::kGrey);
    canvas.Line({cart.x - 0.1, cart.y}, {cart.x + 0.1, cart.y}, 0.07, Canvas::kBlack);
    canvas.Line(cart,
                {cart.x + 0.8 * std::sin(state[kAngle]), cart.y + 0.8 * std::cos(state[kAngle])},
                0.03, Canvas::kRed);
    return true;
  }

 private:
  enum { kPosition, kVelocity, kAngle, kSpin };

  static constexpr double kGravity = 9.8;
  static constexpr double kPoleMass = 0.1;
  static constexpr double kTotalMass = 1 + kPoleMass;
  static constexpr double kHalfLength = 0.5;
  static constexpr double kPoleMoment = kPoleMass * kHalfLength;
  static constexpr double kForce = 10;
  static constexpr double kTimeStep = 0.02;
  static constexpr double kTrackEnd = 2.4;
  static constexpr double kFallen = 12 * std::numbers::pi / 180;
};

}  // namespace

std::unique_ptr<Simulation> MakeCartPole() { return std::make_unique<CartPole>(); }

}  // namespace dreamweir::envs
