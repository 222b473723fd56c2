#include "common/base/status.h"
#include "common/base/waiting.h"
#include "common/envs/remote/session.h"
#include "common/rpc/transport.h"
#include "dreamweir/v1/environment.grpc.pb.h"

namespace dreamweir::envs {
namespace {

class GrpcSession final : public Session {
 public:
  GrpcSession(const std::string& address, std::stop_token stop);
  ~GrpcSession() override;

  absl::Status Send(const v1::PlayRequest& request, absl::Duration timeout) override;
  absl::StatusOr<v1::PlayResponse> Receive(absl::Duration timeout) override;

 private:
  // Waits for the one operation that is under way, and cancels it if it takes too long.
  absl::Status Complete(absl::Time deadline);
  absl::Status Finish();
  // Ends the stream after a failure, and returns the failure with its cause.
  absl::Status Fail();

  std::stop_token stop_;
  std::unique_ptr<v1::EnvironmentService::Stub> stub_;
  grpc::ClientContext context_;
  grpc::CompletionQueue queue_;
  std::unique_ptr<grpc::ClientAsyncReaderWriter<v1::PlayRequest, v1::PlayResponse>> stream_;
  absl::Status failure_;
};

GrpcSession::GrpcSession(const std::string& address, std::stop_token stop)
    : stop_(std::move(stop)), stub_(v1::EnvironmentService::NewStub(rpc::Connect(address))) {}

GrpcSession::~GrpcSession() {
  if (stream_ != nullptr && failure_.ok()) {
    context_.TryCancel();
    Finish().IgnoreError();
  }
  queue_.Shutdown();
}

absl::Status GrpcSession::Complete(absl::Time deadline) {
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

absl::Status GrpcSession::Finish() {
  grpc::Status status;
  stream_->Finish(&status, this);
  Complete(SteadyNow() + absl::Seconds(5)).IgnoreError();
  return absl::UnavailableError("cannot reach its server: " +
                                (status.ok() ? "it ended the stream" : status.error_message()));
}

absl::Status GrpcSession::Send(const v1::PlayRequest& request, absl::Duration timeout) {
  DW_RETURN_IF_ERROR(failure_);
  const absl::Time deadline = SteadyNow() + timeout;
  if (stream_ == nullptr) {
    stream_ = stub_->AsyncPlay(&context_, &queue_, this);
    failure_ = Complete(deadline);
  }
  if (failure_.ok()) {
    stream_->Write(request, this);
    failure_ = Complete(deadline);
  }
  return failure_.ok() ? failure_ : Fail();
}

absl::StatusOr<v1::PlayResponse> GrpcSession::Receive(absl::Duration timeout) {
  DW_RETURN_IF_ERROR(failure_);
  v1::PlayResponse response;
  stream_->Read(&response, this);
  failure_ = Complete(SteadyNow() + timeout);
  if (failure_.ok()) return response;
  return Fail();
}

absl::Status GrpcSession::Fail() {
  const absl::Status ending = Finish();
  if (absl::IsUnavailable(failure_)) failure_ = ending;
  if (stop_.stop_requested()) failure_ = absl::CancelledError("interrupted");
  return failure_;
}

}  // namespace

std::unique_ptr<Session> ConnectSession(const std::string& address, std::stop_token stop) {
  return std::make_unique<GrpcSession>(address, std::move(stop));
}

}  // namespace dreamweir::envs
