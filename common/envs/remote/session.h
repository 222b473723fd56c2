#pragma once

#include <absl/status/statusor.h>
#include <absl/time/time.h>

#include <memory>
#include <stop_token>
#include <string>

#include "dreamweir/v1/environment.pb.h"

namespace dreamweir::envs {

// Exchanges the messages of environment.proto with the process that hosts one batch of
// environments.
class Session {
 public:
  virtual ~Session() = default;

  // Each request that is sent gets one response, which must be received before the next request.
  // Both calls return DeadlineExceeded after `timeout`, or Unavailable if the other side is gone,
  // each with what is known of the cause. The session cannot be used after an error.
  virtual absl::Status Send(const v1::PlayRequest& request, absl::Duration timeout) = 0;
  virtual absl::StatusOr<v1::PlayResponse> Receive(absl::Duration timeout) = 0;
};

// Returns a session whose first request opens a Play stream to the gRPC server at `address`.
// `stop` cancels its calls.
std::unique_ptr<Session> ConnectSession(const std::string& address, std::stop_token stop);

}  // namespace dreamweir::envs
