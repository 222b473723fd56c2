#pragma once

#include <absl/status/statusor.h>
#include <absl/time/time.h>

#include <memory>
#include <stop_token>
#include <string>

#include "dreamweir/v1/environment.pb.h"

namespace dreamweir::envs {

// The exchanges of environment.proto with whatever holds one batch of environments.
class Session {
 public:
  virtual ~Session() = default;

  // Returns DeadlineExceeded if the other side is late, and Unavailable if it is gone, each with
  // what is known of the cause. After an error the session is of no further use.
  virtual absl::StatusOr<v1::PlayResponse> Exchange(const v1::PlayRequest& request,
                                                    absl::Duration timeout) = 0;
};

// Opens a Play stream to a server. `stop` cuts its exchanges short.
std::unique_ptr<Session> ConnectSession(const std::string& address, std::stop_token stop);

}  // namespace dreamweir::envs
