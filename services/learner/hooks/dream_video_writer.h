#pragma once

#include <future>

#include "common/formats/weights.h"
#include "common/worker/worker.h"

namespace dreamweir::learner {

// Films a model's dream beside a rollout from real replay, into videos/. It does so on a thread of
// its own and on the CPU, so that training does not wait.
class DreamVideoWriter {
 public:
  // `worker` must outlive it.
  explicit DreamVideoWriter(Worker& worker) : worker_(worker) {}
  ~DreamVideoWriter() { stop_.request_stop(); }

  bool busy() const;
  // Only while it is not busy. A failure is a warning.
  void Start(Weights model);

 private:
  absl::Status Film(const Weights& model) const;

  Worker& worker_;
  std::stop_source stop_;
  std::future<void> filming_;
};

}  // namespace dreamweir::learner
