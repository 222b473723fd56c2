#pragma once

#include <absl/status/statusor.h>

#include <memory>
#include <stop_token>
#include <string>

#include "dreamweir/v1/environment.grpc.pb.h"

namespace dreamweir::bridge {

// One Play stream, with a deadline for each exchange.
class Session {
 public:
  Session(const std::string& address, std::stop_token stop);
  ~Session();

  // Unavailable if the server is gone, and DeadlineExceeded if it is late. After either, so is
  // every further call.
  absl::StatusOr<v1::PlayResponse> Exchange(const v1::PlayRequest& request, absl::Duration timeout);

 private:
  // Waits for the one operation that is under way, and cancels it if it takes too long.
  absl::Status Complete(absl::Time deadline);
  absl::Status Finish();

  std::stop_token stop_;
  std::unique_ptr<v1::EnvironmentService::Stub> stub_;
  grpc::ClientContext context_;
  grpc::CompletionQueue queue_;
  std::unique_ptr<grpc::ClientAsyncReaderWriter<v1::PlayRequest, v1::PlayResponse>> stream_;
  absl::Status failure_;
};

}  // namespace dreamweir::bridge
