#pragma once

#include <absl/status/status.h>

#include <functional>
#include <memory>
#include <string>

#include "common/agents/trainer.h"
#include "common/nn/graphs/recording.h"

namespace dreamweir::agents {

// Runs any Trainer's updates: eagerly, or as graphs that it has captured and checked. For graphs,
// an update must run the same operations on the same shapes each time, and read nothing back.
class Updater {
 public:
  using Maker = std::function<std::unique_ptr<Trainer>(nn::Collective& ranks)>;

  // `ranks` must outlive it.
  Updater(const Maker& make_trainer, nn::Collective& ranks, torch::Device device);

  const Trainer& trainer() const { return *trainer_; }
  const nn::Collective& ranks() const { return ranks_; }
  torch::Device device() const { return device_; }
  bool uses_graphs() const { return !recording_.empty(); }

  // Makes an update and undoes it, so that a lack of memory shows at once. With a `recorder`, it
  // also captures an update and compares the replay with an eager one. `first` and `second` are
  // different batches, shaped like the real ones. `kernels` is the result of this rank's check of
  // the fused kernels.
  //
  // All ranks must call it. If graphs fail on any rank, all fall back to eager updates, and if
  // kernels fail, to plain operations too. The error then says why, and training can go on. Any
  // other failure is thrown.
  absl::Status WarmUpAndVerify(const Batch& first, const Batch& second, const absl::Status& kernels,
                               nn::GraphRecorder* recorder);

  void SetBudgetSpent(double share) { trainer_->SetBudgetSpent(share); }

  // Makes one update. `batch` must be on the device, and have the same tensors as the batches of
  // WarmUpAndVerify. Later updates do not overwrite the result.
  Trainer::Result Update(const Batch& batch, const nn::Noise& noise);

 private:
  // Returns an error on every rank if `own` is an error on any.
  absl::Status Agree(const absl::Status& own);
  absl::Status TryGraphs(const Batch& first, const Batch& second, nn::GraphRecorder& recorder,
                         const Arrays& start);
  nn::SeededNoise NoiseFor(const Batch& batch, uint64_t seed) const;
  void Restore(const Arrays& state);

  nn::Collective& ranks_;
  const torch::Device device_;
  nn::Recording recording_{ranks_};
  std::unique_ptr<Trainer> trainer_;
  // The graphs read and write this memory.
  Batch inputs_;
  std::optional<nn::HeldNoise> noise_;
  Trainer::Result outputs_;
};

}  // namespace dreamweir::agents
