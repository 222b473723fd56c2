// Gymnasium's CartPole for RLtools, whose PPO has only continuous actions: the sign picks the side.
// RLtools dictates the names.
#include <rl_tools/rl/environments/environments.h>

#include <cmath>

template <typename Real, typename Index>
struct CartPole : rl_tools::rl::environments::Environment<Real, Index> {
  using T = Real;
  using TI = Index;
  struct State {
    static constexpr TI DIM = 4;
    T position, velocity, angle, spin;
  };
  struct Parameters {};
  struct Observation {
    static constexpr TI DIM = 4;
  };
  using ObservationPrivileged = Observation;
  static constexpr TI N_AGENTS = 1, ACTION_DIM = 1, EPISODE_STEP_LIMIT = 500;
};

template <typename T, typename TI>
using ENVIRONMENT_FACTORY = CartPole<T, TI>;

namespace rl_tools {

template <typename T, typename TI>
using CartState = typename CartPole<T, TI>::State;
template <typename T, typename TI>
using CartParameters = typename CartPole<T, TI>::Parameters;

template <typename Device, typename T, typename TI>
void malloc(Device&, const CartPole<T, TI>&) {}
template <typename Device, typename T, typename TI>
void free(Device&, const CartPole<T, TI>&) {}
template <typename Device, typename T, typename TI>
void init(Device&, const CartPole<T, TI>&) {}
template <typename Device, typename T, typename TI>
void initial_parameters(Device&, const CartPole<T, TI>&, CartParameters<T, TI>&) {}
template <typename Device, typename T, typename TI, typename Random>
void sample_initial_parameters(Device&, const CartPole<T, TI>&, CartParameters<T, TI>&, Random&) {}

template <typename Device, typename T, typename TI>
void initial_state(Device&, const CartPole<T, TI>&, CartParameters<T, TI>&,
                   CartState<T, TI>& state) {
  state = {0, 0, 0, 0};
}

template <typename Device, typename T, typename TI, typename Random>
void sample_initial_state(Device& device, const CartPole<T, TI>&, CartParameters<T, TI>&,
                          CartState<T, TI>& state, Random& generator) {
  const auto small = [&] {
    return random::uniform_real_distribution(device.random, T(-0.05), T(0.05), generator);
  };
  state = {small(), small(), small(), small()};
}

template <typename Device, typename T, typename TI, typename Action, typename Random>
T step(Device&, const CartPole<T, TI>&, CartParameters<T, TI>&, const CartState<T, TI>& state,
       const Matrix<Action>& action, CartState<T, TI>& next, Random&) {
  const T cos = std::cos(state.angle), sin = std::sin(state.angle), seconds = 0.02;
  const T force = get(action, 0, 0) > 0 ? 10 : -10;
  const T push = (force + T(0.05) * state.spin * state.spin * sin) / T(1.1);
  const T spin_rate =
      (T(9.8) * sin - cos * push) / (T(0.5) * (T(4) / 3 - T(0.1) * cos * cos / T(1.1)));
  next = {state.position + seconds * state.velocity,
          state.velocity + seconds * (push - T(0.05) * spin_rate * cos / T(1.1)),
          state.angle + seconds * state.spin, state.spin + seconds * spin_rate};
  return seconds;
}

template <typename Device, typename T, typename TI, typename Action, typename Random>
T reward(Device&, const CartPole<T, TI>&, CartParameters<T, TI>&, const CartState<T, TI>&,
         const Matrix<Action>&, const CartState<T, TI>&, Random&) {
  return 1;
}

template <typename Device, typename T, typename TI, typename Seen, typename Random>
void observe(Device&, const CartPole<T, TI>&, const CartParameters<T, TI>&,
             const CartState<T, TI>& state, const typename CartPole<T, TI>::Observation&,
             Matrix<Seen>& seen, Random&) {
  set(seen, 0, 0, state.position);
  set(seen, 0, 1, state.velocity);
  set(seen, 0, 2, state.angle);
  set(seen, 0, 3, state.spin);
}

template <typename Device, typename T, typename TI, typename Random>
bool terminated(Device&, const CartPole<T, TI>&, const CartParameters<T, TI>&,
                const CartState<T, TI>& state, Random&) {
  return std::abs(state.position) > T(2.4) || std::abs(state.angle) > T(0.20943951);
}

}  // namespace rl_tools
