// Simulation is the simple way to write an environment: it describes one instance with one
// observation and one action, and SimulatedEnv runs a batch of them.
#pragma once

#include <cstdint>
#include <memory>
#include <random>
#include <span>
#include <string>
#include <vector>

#include "common/envs/builtin/canvas.h"
#include "common/envs/env.h"

namespace dreamweir::envs {

class Random {
 public:
  explicit Random(uint64_t seed) : engine_(seed) {}

  // Uniform() and Below() give the same values with every standard library, unlike the standard
  // distributions.
  double Uniform(double low, double high) {
    return low + (high - low) * (static_cast<double>(engine_() >> 11) * 0x1p-53);
  }
  int Below(int count) { return static_cast<int>(Uniform(0, count)); }

 private:
  std::mt19937_64 engine_;
};

class Simulation {
 public:
  // A State holds everything that changes during an episode.
  using State = std::vector<double>;

  struct Outcome {
    double reward = 0;
    bool terminated = false;
  };

  struct Description {
    ArrayType observation;
    ActionSpace action;
    int64_t max_episode_steps;
    bool is_boolean = false;       // If true, each element of the observation is 0 or 1.
    double frames_per_second = 0;  // It is 0 if a step stands for no real time.
  };

  virtual ~Simulation() = default;

  virtual Description Describe() const = 0;
  virtual State Start(Random& random) const = 0;
  // Advances `state` by one step. `action` holds valid choices, or continuous values that may lie
  // outside their range.
  virtual Outcome Step(State& state, std::span<const double> action) const = 0;
  // Writes the observation of `state` into row `row` of `observations`, which starts as zeros.
  virtual void Observe(const State& state, Array& observations, int64_t row) const = 0;
  // Draws `state` for videos. Returns false if the simulation has no picture but its observation.
  virtual bool Render(const State& /*state*/, Canvas& /*canvas*/) const { return false; }

 protected:
  static void WriteVector(std::initializer_list<double> values, Array& observations, int64_t row);
};

// Runs `count` instances of a simulation. The observation is named "image" or "state", the action
// "action". An instance's episodes depend only on the seed, its index and its actions.
class SimulatedEnv final : public Env {
 public:
  // `max_episode_steps` counts agent steps of `action_repeat` frames each. 0 keeps the simulation's
  // own limit, which counts frames.
  SimulatedEnv(std::unique_ptr<const Simulation> simulation, int64_t count, uint64_t seed,
               int64_t max_episode_steps = 0, int action_repeat = 1);

  const Spaces& spaces() const override { return spaces_; }
  int64_t size() const override { return std::ssize(instances_); }
  absl::StatusOr<Arrays> Reset() override;
  absl::StatusOr<Arrays> Step(const Arrays& actions) override;
  void Reseed(uint64_t seed) override;
  int64_t frames() const override { return frames_; }
  absl::StatusOr<std::optional<Array>> Render(int64_t index) override;

  Simulation::State& state(int64_t index) { return instances_[index].state; }

 private:
  struct Instance {
    Random random;
    Simulation::State state;
    int64_t frames = 0;
    bool ended = true;
  };

  absl::StatusOr<std::vector<double>> ReadActions(const Arrays& actions) const;
  Arrays Advance(std::span<const double> actions);

  std::unique_ptr<const Simulation> simulation_;
  Spaces spaces_;
  int action_repeat_;
  int64_t max_episode_frames_;
  int64_t frames_ = 0;
  std::vector<Instance> instances_;
};

}  // namespace dreamweir::envs
