#include "common/envs/builtin/simulations.h"

namespace dreamweir::envs {
namespace {

// A test of memory. The observation is (cue 0, cue 1, question). The first shows one cue; when the
// question shows, the action must be that cue's number: +1 if it is, -1 if not.
class Recall final : public Simulation {
 public:
  explicit Recall(int delay) : delay_(delay) {}

  Description Describe() const override {
    return {{DType::kFloat32, {3}}, ActionSpace::Discrete(2), delay_ + 1, /*is_boolean=*/true};
  }

  State Start(Random& random) const override { return {static_cast<double>(random.Below(2)), 0}; }

  Outcome Step(State& state, std::span<const double> action) const override {
    if (state[kTime]++ < delay_) return {};
    return {action[0] == state[kCue] ? 1.0 : -1.0, true};
  }

  void Observe(const State& state, Array& observations, int64_t row) const override {
    const std::span<float> observation = observations.row<float>(row);
    if (state[kTime] == 0) observation[static_cast<int>(state[kCue])] = 1;
    if (state[kTime] == delay_) observation[2] = 1;
  }

  bool Render(const State& state, Canvas& canvas) const override {
    canvas.Line({-0.9, -0.8}, {1.8 * state[kTime] / (delay_ + 1) - 0.9, -0.8}, 0.03, Canvas::kGrey);
    if (state[kTime] == 0) canvas.Disc({state[kCue] - 0.5, 0}, 0.3, Canvas::kBlue);
    if (state[kTime] == delay_) canvas.Disc({0, 0.5}, 0.2, Canvas::kGold);
    return true;
  }

 private:
  enum { kCue, kTime };

  int delay_;
};

}  // namespace

std::unique_ptr<Simulation> MakeRecall(int delay) { return std::make_unique<Recall>(delay); }

}  // namespace dreamweir::envs
