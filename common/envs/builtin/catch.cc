#include <algorithm>

#include "common/envs/builtin/simulations.h"

namespace dreamweir::envs {
namespace {

// A ball falls down one column of a square board, a cell each step. Move the paddle left, not at
// all, or right: +1 for a catch, -1 for a miss. The ball is red and the paddle, one cell wide,
// green. A background of random colours, up to the brightness `background`, is new in each episode
// and drifts by a cell in each step.
class Catch final : public Simulation {
 public:
  Catch(int size, int background) : size_(size), background_(background) {}

  Description Describe() const override {
    return {{DType::kUint8, {size_, size_, kChannels}}, ActionSpace::Discrete(3), kBottom};
  }

  State Start(Random& random) const override {
    constexpr int kMiddle = kCatchCells / 2;
    State state = {static_cast<double>(random.Below(kCatchCells)), 0, kMiddle};
    if (background_ > 0) state.push_back(random.Below(1 << 30));
    return state;
  }

  Outcome Step(State& state, std::span<const double> action) const override {
    state[kPaddle] = std::clamp<double>(state[kPaddle] + action[0] - 1, 0, kCatchCells - 1);
    if (++state[kBallRow] < kBottom) return {};
    return {state[kPaddle] == state[kBallColumn] ? 1.0 : -1.0, true};
  }

  void Observe(const State& state, Array& observations, int64_t row) const override {
    const std::span<uint8_t> image = observations.row<uint8_t>(row);
    if (background_ > 0) PaintBackground(state, image);
    Paint(state[kBallRow], state[kBallColumn], 0, 255, image);
    Paint(kBottom, state[kPaddle], 1, 255, image);
  }

 private:
  enum { kBallColumn, kBallRow, kPaddle, kPattern };

  static constexpr int kBottom = kCatchCells - 1;
  static constexpr int kChannels = 3;

  void PaintBackground(const State& state, std::span<uint8_t> image) const {
    Random colours(static_cast<uint64_t>(state[kPattern]));
    const int drift = static_cast<int>(state[kBallRow]) * (colours.Below(2) == 0 ? 1 : kBottom);
    for (int row = 0; row < kCatchCells; ++row) {
      for (int column = 0; column < kCatchCells; ++column) {
        for (int channel = 0; channel < kChannels; ++channel)
          Paint(row, (column + drift) % kCatchCells, channel, colours.Below(background_ + 1),
                image);
      }
    }
  }

  void Paint(double row, double column, int channel, int value, std::span<uint8_t> image) const {
    const auto edge = [&](double cell) { return static_cast<int>(cell) * size_ / kCatchCells; };
    for (int y = edge(row); y < edge(row + 1); ++y) {
      for (int x = edge(column); x < edge(column + 1); ++x) {
        image[(y * size_ + x) * kChannels + channel] = static_cast<uint8_t>(value);
      }
    }
  }

  int size_, background_;
};

}  // namespace

std::unique_ptr<Simulation> MakeCatch(int size, int background) {
  return std::make_unique<Catch>(size, background);
}

}  // namespace dreamweir::envs
