#pragma once

#include <absl/functional/any_invocable.h>
#include <absl/status/status.h>
#include <absl/time/time.h>

#include <memory>
#include <string>

namespace dreamweir {

// Runs writes in order on a thread of its own, so that a file that blocks holds up nobody else.
// Its destructor does not wait, so a write must own all that it uses. Thread-safe.
class WriteQueue {
 public:
  // `subject` names what is written, for errors. `needed` lives for as long as a write may run.
  explicit WriteQueue(std::string subject, std::shared_ptr<const void> needed = nullptr);
  WriteQueue(const WriteQueue&) = delete;
  // Drops the writes that have not begun.
  ~WriteQueue();

  // Drops `write`, as a failure, if very many are waiting already.
  void Post(absl::AnyInvocable<absl::Status() &&> write);

  bool idle() const;
  // Returns an error if one write has been under way for longer than `patience`.
  absl::Status CheckMoving(absl::Duration patience) const;
  // Returns the first failure since the last call.
  absl::Status TakeFailure();

 private:
  struct State;
  static void Run(const std::shared_ptr<State>& state);

  const std::string subject_;
  const std::shared_ptr<State> state_;
};

}  // namespace dreamweir
