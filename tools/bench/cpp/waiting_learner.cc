// Is a learner whose update computes nothing, and only takes DREAMWEIR_UPDATE_SECONDS. It shows
// whether the rest of the system could keep a GPU of that speed busy.
#include <absl/strings/numbers.h>

#include <cstdlib>

#include "common/agents/registry.h"
#include "services/learner/rank.h"

namespace dreamweir::bench {
namespace {

absl::Duration UpdateTime() {
  const char* text = std::getenv("DREAMWEIR_UPDATE_SECONDS");  // NOLINT(concurrency-mt-unsafe)
  double seconds = 0;
  TORCH_CHECK(text != nullptr && absl::SimpleAtod(text, &seconds),
              "DREAMWEIR_UPDATE_SECONDS must be a number");
  return absl::Seconds(seconds);
}

// Has the real trainer's weights and batches, and writes back as many states as DreamerV3 does.
class WaitingTrainer final : public agents::Trainer {
 public:
  WaitingTrainer(std::unique_ptr<agents::Trainer> real, int64_t steps)
      : real_(std::move(real)), steps_(steps) {}

  int64_t rows_per_sequence() const override { return real_->rows_per_sequence(); }
  int64_t lead_rows() const override { return real_->lead_rows(); }
  int64_t parameter_count() const override { return real_->parameter_count(); }
  const Tensors& policy_weights() const override { return real_->policy_weights(); }
  const Tensors& model_weights() const override { return real_->model_weights(); }
  const Tensors& state() const override { return real_->state(); }

  Result Update(const agents::Batch& batch, const nn::Noise& /*noise*/) override {
    absl::SleepFor(time_);
    Result result{{{"skipped", torch::zeros({})}}};
    for (const auto& [name, state] : batch.states)
      result.states[name] = state.expand({steps_, -1, -1});
    return result;
  }

 private:
  std::unique_ptr<agents::Trainer> real_;
  int64_t steps_;
  absl::Duration time_ = UpdateTime();
};

std::unique_ptr<agents::Trainer> MakeWaitingTrainer(const v1::ExperimentSpec& spec,
                                                    const Spaces& spaces, torch::Device device,
                                                    nn::Collective& ranks) {
  return std::make_unique<WaitingTrainer>(agents::MakeTrainer(spec, spaces, device, ranks),
                                          spec.learners().sequence_length());
}

}  // namespace
}  // namespace dreamweir::bench

int main(int argc, char** argv) {
  using dreamweir::Worker;
  return Worker::Main(argc, argv, dreamweir::v1::ROLE_LEARNER, [](Worker& worker) {
    return dreamweir::learner::RunRank(worker, dreamweir::bench::MakeWaitingTrainer);
  });
}
