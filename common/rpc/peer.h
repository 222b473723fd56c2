#pragma once

#include <absl/time/clock.h>

#include <memory>
#include <stop_token>
#include <string>
#include <utility>

#include "common/base/waiting.h"
#include "common/rpc/transport.h"

namespace dreamweir::rpc {

// One service of another process. A call ends at its deadline, or with Cancelled when its stop
// token says so; if the peer cannot be reached, the error names it. Thread-safe.
template <typename Service>
class Peer {
  using Stub = typename Service::Stub;
  template <typename Request, typename Response>
  using Unary = grpc::Status (Stub::*)(grpc::ClientContext*, const Request&, Response*);
  template <typename Request, typename Response>
  using Streaming = std::unique_ptr<grpc::ClientReader<Response>> (Stub::*)(grpc::ClientContext*,
                                                                            const Request&);

 public:
  Peer(const std::string& name, const std::string& address, absl::Duration timeout)
      : description_(absl::StrCat(name, " at ", address)),
        timeout_(timeout),
        stub_(Service::NewStub(Connect(address))) {}

  template <typename Request, typename Response>
  absl::StatusOr<Response> CallOnce(Unary<Request, Response> method, const Request& request,
                                    const std::stop_token& stop = {}) const {
    grpc::ClientContext context;
    context.set_deadline(absl::ToChronoTime(absl::Now() + timeout_));
    const std::stop_callback cancel(stop, [&] { context.TryCancel(); });
    Response response;
    DW_RETURN_IF_ERROR(Translate((stub_.get()->*method)(&context, request, &response), stop));
    return response;
  }

  // Repeats `attempt` while the peer is unavailable or full, until the timeout.
  template <typename Attempt>
  auto Persist(const std::stop_token& stop, Attempt attempt) const -> decltype(attempt()) {
    for (const absl::Time deadline = SteadyNow() + timeout_;;) {
      auto outcome = attempt();
      const absl::Status status = StatusOf(outcome);
      if (!(absl::IsUnavailable(status) || absl::IsResourceExhausted(status)) ||
          SteadyNow() > deadline)
        return outcome;
      if (!SleepFor(absl::Milliseconds(100), stop)) return absl::CancelledError("interrupted");
    }
  }

  // Persists, so the peer may see a request twice.
  template <typename Request, typename Response>
  absl::StatusOr<Response> Call(Unary<Request, Response> method, const Request& request,
                                const std::stop_token& stop) const {
    return Persist(stop, [&] { return CallOnce(method, request, stop); });
  }

  // Hands each response to `consume` until the stream ends or `consume` fails.
  template <typename Request, typename Response, typename Consume>
  absl::Status ReadOnce(Streaming<Request, Response> method, const Request& request,
                        const std::stop_token& stop, Consume consume) const {
    return Read(method, request, stop, consume, absl::Now() + timeout_);
  }

  // The same for a stream that needs no deadline: keepalive pings find a peer that is gone.
  template <typename Request, typename Response, typename Consume>
  absl::Status Read(Streaming<Request, Response> method, const Request& request,
                    const std::stop_token& stop, Consume consume,
                    absl::Time deadline = absl::InfiniteFuture()) const {
    grpc::ClientContext context;
    context.set_deadline(absl::ToChronoTime(deadline));
    const std::stop_callback cancel(stop, [&] { context.TryCancel(); });
    const auto reader = (stub_.get()->*method)(&context, request);
    absl::Status consumed;
    for (Response response; reader->Read(&response);) {
      if (consumed.ok()) consumed = consume(response);
      if (!consumed.ok()) context.TryCancel();
    }
    consumed.Update(Translate(reader->Finish(), stop));
    return consumed;
  }

 private:
  absl::Status Translate(const grpc::Status& status, const std::stop_token& stop) const {
    if (status.ok()) return absl::OkStatus();
    if (stop.stop_requested()) return absl::CancelledError("interrupted");
    switch (status.error_code()) {
      case grpc::DEADLINE_EXCEEDED:
        return absl::UnavailableError(
            absl::StrCat(description_, " did not answer in ", absl::FormatDuration(timeout_)));
      case grpc::CANCELLED:  // By a server that shuts down.
      case grpc::UNAVAILABLE:
        return absl::UnavailableError(
            absl::StrCat("cannot reach ", description_, ": ", status.error_message()));
      default:
        return {static_cast<absl::StatusCode>(status.error_code()), status.error_message()};
    }
  }

  std::string description_;
  absl::Duration timeout_;
  std::unique_ptr<Stub> stub_;
};

}  // namespace dreamweir::rpc
