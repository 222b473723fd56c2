#include <algorithm>

#include "common/envs/builtin/simulations.h"

namespace dreamweir::envs {
namespace {

// A ball falls down one column of a square board, a cell each step. Move the paddle left, not at
// all, or right: +1 for a catch, -1 for a miss. The ball is red and the paddle, one cell wide,
// green.
class Catch final : public Simulation {
 public:
  explicit Catch(int size) : size_(size) {}

  Description Describe() const override {
    return {{DType::kUint8, {size_, size_, kChannels}}, ActionSpace::Discrete(3), kBottom};
  }

  State Start(Random& random) const override {
    constexpr int kMiddle = kCatchCells / 2;
    return {static_cast<double>(random.Below(kCatchCells)), 0, kMiddle};
  }

  Outcome Step(State& state, std::span<const double> action) const override {
    state[kPaddle] = std::clamp<double>(state[kPaddle] + action[0] - 1, 0, kCatchCells - 1);
    if (++state[kBallRow] < kBottom) return {};
    return {state[kPaddle] == state[kBallColumn] ? 1.0 : -1.0, true};
  }

  void Observe(const State& state, Array& observations, int64_t row) const override {
    Paint(state[kBallRow], state[kBallColumn], 0, observations.row<uint8_t>(row));
    Paint(kBottom, state[kPaddle], 1, observations.row<uint8_t>(row));
  }

 private:
  enum { kBallColumn, kBallRow, kPaddle };

  static constexpr int kBottom = kCatchCells - 1;
  static constexpr int kChannels = 3;

  void Paint(double row, double column, int channel, std::span<uint8_t> image) const {
    const auto edge = [&](double cell) { return static_cast<int>(cell) * size_ / kCatchCells; };
    for (int y = edge(row); y < edge(row + 1); ++y) {
      for (int x = edge(column); x < edge(column + 1); ++x) {
        image[(y * size_ + x) * kChannels + channel] = 255;
      }
    }
  }

  int size_;
};

}  // namespace

std::unique_ptr<Simulation> MakeCatch(int size) { return std::make_unique<Catch>(size); }

}  // namespace dreamweir::envs
