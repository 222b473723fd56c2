#pragma once

#include <absl/functional/any_invocable.h>
#include <absl/status/status.h>
#include <absl/time/time.h>

#include <memory>
#include <string>

namespace dreamweir {

// Runs writes in order on a background thread, so that a file that blocks does not stall the
// caller. The destructor does not wait, so a write must own everything that it uses. Thread-safe.
class WriteQueue {
 public:
  // `subject` names the destination in errors. `needed` is kept alive while a write may still run.
  explicit WriteQueue(std::string subject, std::shared_ptr<const void> needed = nullptr);
  WriteQueue(const WriteQueue&) = delete;
  // Drops the writes that have not begun.
  ~WriteQueue();

  // Queues `write`. If the queue is full, drops it instead and records a DataLoss failure.
  void Post(absl::AnyInvocable<absl::Status() &&> write);

  bool idle() const;
  // Returns DeadlineExceeded if the current write has been running for longer than `patience`.
  absl::Status CheckMoving(absl::Duration patience) const;
  // Returns the first failure since the last call, or OK if there was none.
  absl::Status TakeFailure();

 private:
  struct State;
  static void Run(const std::shared_ptr<State>& state);

  const std::string subject_;
  const std::shared_ptr<State> state_;
};

}  // namespace dreamweir
