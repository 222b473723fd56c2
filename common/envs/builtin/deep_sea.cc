#include "common/base/seeds.h"
#include "common/envs/builtin/simulations.h"

namespace dreamweir::envs {
namespace {

// A test of exploration, after Osband's. A diver sinks through a square grid from its top left, a
// row at each step, and moves left or right. Only going right at every step is rewarded, with 1 at
// the end. Which action goes right differs from cell to cell. The observation is the cell, one-hot.
class DeepSea final : public Simulation {
 public:
  explicit DeepSea(int size) : size_(size) {}

  Description Describe() const override {
    return {{DType::kFloat32, {int64_t{size_} * size_}},
            ActionSpace::Discrete(2),
            size_,
            /*is_boolean=*/true};
  }

  State Start(Random& /*random*/) const override { return {0, 0}; }

  Outcome Step(State& state, std::span<const double> action) const override {
    const bool right = action[0] == static_cast<double>(DeriveSeed(size_, Cell(state)) % 2);
    state[kColumn] = std::max(0.0, state[kColumn] + (right ? 1 : -1));
    return {state[kColumn] == size_ ? 1.0 : 0.0, ++state[kRow] == size_};
  }

  void Observe(const State& state, Array& observations, int64_t row) const override {
    if (state[kRow] < size_) observations.row<float>(row)[Cell(state)] = 1;
  }

  bool Render(const State& state, Canvas& canvas) const override {
    const auto at = [&](double cell) { return 1.8 * cell / size_ - 0.9; };
    canvas.Line({-0.9, 0.9}, {0.9, -0.9}, 0.01, Canvas::kGrey);
    canvas.Disc({0.9, -0.9}, 0.07, Canvas::kGold);
    canvas.Disc({at(state[kColumn]), -at(state[kRow])}, 0.05, Canvas::kBlue);
    return true;
  }

 private:
  enum { kRow, kColumn };

  int Cell(const State& state) const {
    return static_cast<int>(state[kRow] * size_ + state[kColumn]);
  }

  int size_;
};

}  // namespace

std::unique_ptr<Simulation> MakeDeepSea(int size) { return std::make_unique<DeepSea>(size); }

}  // namespace dreamweir::envs
