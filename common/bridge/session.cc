#include "common/bridge/session.h"

#include "common/base/status.h"
#include "common/base/waiting.h"
#include "common/rpc/transport.h"

namespace dreamweir::bridge {

Session::Session(const std::string& address, std::stop_token stop)
    : stop_(std::move(stop)), stub_(v1::EnvironmentService::NewStub(rpc::Connect(address))) {}

Session::~Session() {
  if (stream_ != nullptr && failure_.ok()) {
    context_.TryCancel();
    Finish().IgnoreError();
  }
  queue_.Shutdown();
}

absl::Status Session::Complete(absl::Time deadline) {
  void* tag = nullptr;
  bool done = false;
  const std::stop_callback cancel(stop_, [&] { context_.TryCancel(); });
  const absl::Time until = absl::Now() + (deadline - SteadyNow());
  if (queue_.AsyncNext(&tag, &done, absl::ToChronoTime(until)) == grpc::CompletionQueue::TIMEOUT) {
    context_.TryCancel();
    queue_.Next(&tag, &done);
    return absl::DeadlineExceededError("");
  }
  return done ? absl::OkStatus() : absl::UnavailableError("");
}

absl::Status Session::Finish() {
  grpc::Status status;
  stream_->Finish(&status, this);
  Complete(SteadyNow() + absl::Seconds(5)).IgnoreError();
  return absl::UnavailableError(status.ok() ? "it ended the stream" : status.error_message());
}

absl::StatusOr<v1::PlayResponse> Session::Exchange(const v1::PlayRequest& request,
                                                   absl::Duration timeout) {
  DW_RETURN_IF_ERROR(failure_);
  const absl::Time deadline = SteadyNow() + timeout;
  v1::PlayResponse response;
  if (stream_ == nullptr) {
    stream_ = stub_->AsyncPlay(&context_, &queue_, this);
    failure_ = Complete(deadline);
  }
  if (failure_.ok()) {
    stream_->Write(request, this);
    failure_ = Complete(deadline);
  }
  if (failure_.ok()) {
    stream_->Read(&response, this);
    failure_ = Complete(deadline);
  }
  if (failure_.ok()) return response;
  const absl::Status ending = Finish();
  if (absl::IsUnavailable(failure_)) failure_ = ending;
  if (stop_.stop_requested()) failure_ = absl::CancelledError("interrupted");
  return failure_;
}

}  // namespace dreamweir::bridge
