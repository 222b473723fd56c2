#pragma once

#include <absl/time/clock.h>

#include <memory>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "common/base/waiting.h"
#include "common/rpc/link.h"
#include "common/rpc/transport.h"

namespace dreamweir::rpc {

// Calls one gRPC service of another process. A call ends at its deadline, or with Cancelled when
// its stop token is triggered. If the peer cannot be reached, the error names it. Copies share one
// connection. Thread-safe.
template <typename Service>
class Peer {
  using Stub = typename Service::Stub;
  template <typename Request, typename Response>
  using Unary = grpc::Status (Stub::*)(grpc::ClientContext*, const Request&, Response*);
  template <typename Request, typename Response>
  using Streaming = std::unique_ptr<grpc::ClientReader<Response>> (Stub::*)(grpc::ClientContext*,
                                                                            const Request&);
  template <typename Request, typename Response>
  using Uploading = std::unique_ptr<grpc::ClientWriter<Request>> (Stub::*)(grpc::ClientContext*,
                                                                           Response*);

 public:
  Peer(const std::string& name, const std::string& address, absl::Duration timeout)
      : link_(std::make_shared<Link>(name, std::make_shared<Route>(address), timeout, false)) {}
  // Connects to a worker that a coordinator restarts if it is lost, following `route`.
  Peer(const std::string& name, std::shared_ptr<Route> route, absl::Duration timeout)
      : link_(std::make_shared<Link>(name, std::move(route), timeout, true)) {}

  const Link& link() const { return *link_; }

  template <typename Request, typename Response>
  absl::StatusOr<Response> CallOnce(Unary<Request, Response> method, const Request& request,
                                    const std::stop_token& stop = {}) const {
    Response response;
    const auto call = [&](const Link::Channel& channel, grpc::ClientContext& context) {
      return (StubOn(channel).get()->*method)(&context, request, &response);
    };
    DW_RETURN_IF_ERROR(link_->Attempt(call, absl::Now() + link_->timeout(), stop));
    return response;
  }

  // Sends `requests` as one stream, and returns its response.
  template <typename Request, typename Response>
  absl::StatusOr<Response> WriteOnce(Uploading<Request, Response> method,
                                     const std::vector<Request>& requests,
                                     const std::stop_token& stop) const {
    Response response;
    const auto call = [&](const Link::Channel& channel, grpc::ClientContext& context) {
      const std::shared_ptr<Stub> stub = StubOn(channel);
      const auto writer = (stub.get()->*method)(&context, &response);
      for (const Request& request : requests) {
        if (!writer->Write(request)) break;
      }
      writer->WritesDone();
      return writer->Finish();
    };
    DW_RETURN_IF_ERROR(link_->Attempt(call, absl::Now() + link_->timeout(), stop));
    return response;
  }

  // Repeats `attempt` while the peer is unavailable or full and Link::MayRecover() allows it.
  // Returns the last outcome, or Cancelled after a stop.
  template <typename Attempt>
  auto Persist(const std::stop_token& stop, Attempt attempt) const -> decltype(attempt()) {
    for (absl::Time since = SteadyNow();;) {
      auto outcome = attempt();
      if (!link_->MayRecover(StatusOf(outcome), since)) return outcome;
      if (!SleepFor(absl::Milliseconds(100), stop)) return absl::CancelledError("interrupted");
    }
  }

  // Calls `method`, retrying as Persist() does, so the peer may see a request more than once.
  template <typename Request, typename Response>
  absl::StatusOr<Response> Call(Unary<Request, Response> method, const Request& request,
                                const std::stop_token& stop) const {
    return Persist(stop, [&] { return CallOnce(method, request, stop); });
  }

  // Passes each response of a stream to `consume`, until the stream ends or `consume` fails. The
  // whole stream must end within the timeout, and is not retried.
  template <typename Request, typename Response, typename Consume>
  absl::Status ReadOnce(Streaming<Request, Response> method, const Request& request,
                        const std::stop_token& stop, Consume consume) const {
    return Read(method, request, stop, consume, absl::Now() + link_->timeout());
  }

  // Reads a stream as ReadOnce() does, but by default without a deadline: keepalive pings detect a
  // peer that is gone.
  template <typename Request, typename Response, typename Consume>
  absl::Status Read(Streaming<Request, Response> method, const Request& request,
                    const std::stop_token& stop, Consume consume,
                    absl::Time deadline = absl::InfiniteFuture()) const {
    absl::Status consumed;
    const auto call = [&](const Link::Channel& channel, grpc::ClientContext& context) {
      const std::shared_ptr<Stub> stub = StubOn(channel);
      const auto reader = (stub.get()->*method)(&context, request);
      for (Response response; reader->Read(&response);) {
        if (consumed.ok()) consumed = consume(response);
        if (!consumed.ok()) context.TryCancel();
      }
      return reader->Finish();
    };
    const absl::Status ending = link_->Attempt(call, deadline, stop);
    return consumed.ok() ? ending : consumed;
  }

 private:
  struct Cached {
    absl::Mutex mutex;
    Link::Channel channel ABSL_GUARDED_BY(mutex);
    std::shared_ptr<Stub> stub ABSL_GUARDED_BY(mutex);
  };

  std::shared_ptr<Stub> StubOn(const Link::Channel& channel) const {
    const absl::MutexLock lock(cached_->mutex);
    if (std::exchange(cached_->channel, channel) != channel)
      cached_->stub = Service::NewStub(channel);
    return cached_->stub;
  }

  std::shared_ptr<Link> link_;
  std::shared_ptr<Cached> cached_ = std::make_shared<Cached>();
};

}  // namespace dreamweir::rpc
