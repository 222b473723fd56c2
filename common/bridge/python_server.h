#pragma once

#include <absl/status/statusor.h>
#include <absl/synchronization/mutex.h>

#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <thread>

#include "common/base/process.h"
#include "dreamweir/v1/experiment.pb.h"

namespace dreamweir::bridge {

// `name` is a value of env.python, which may be empty.
absl::StatusOr<Path> FindPython(const std::string& name);

// A child that serves one batch of a Gymnasium environment. What it prints goes to standard error.
// It ends with the thread that started it, at the latest.
class PythonServer {
 public:
  static absl::StatusOr<std::unique_ptr<PythonServer>> Start(const v1::EnvSpec& spec,
                                                             const std::string& id,
                                                             const std::stop_token& stop);
  ~PythonServer();

  const std::string& address() const { return address_; }

  // After a call that had no answer: how it ended, or where it is stuck, and its last output.
  std::string Autopsy();

 private:
  PythonServer(ChildProcess process, Descriptor output);

  void Relay(const std::stop_token& stop);

  ChildProcess process_;
  Descriptor output_;
  std::string address_;
  absl::Mutex mutex_;
  std::string announced_ ABSL_GUARDED_BY(mutex_);
  std::string tail_ ABSL_GUARDED_BY(mutex_);
  bool silent_ ABSL_GUARDED_BY(mutex_) = false;  // It has closed its output.
  std::jthread relay_;
};

}  // namespace dreamweir::bridge
