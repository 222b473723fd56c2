#pragma once

#include <stop_token>
#include <string>

#include "common/rpc/peer.h"
#include "dreamweir/v1/coordinator.grpc.pb.h"

namespace dreamweir::cli {

// The client's side of ExperimentService.
class Connection {
 public:
  using Stub = v1::ExperimentService::Stub;
  using Outcome = absl::StatusOr<v1::ExperimentStatus>;

  explicit Connection(const std::string& address)
      : peer_("a coordinator", address, absl::Seconds(30)) {}

  const rpc::Peer<v1::ExperimentService>& peer() const { return peer_; }

  Outcome Submit(const v1::ExperimentSpec& spec, const std::stop_token& stop = {}) const;
  Outcome Status(const std::string& id, const std::stop_token& stop) const;

  // Shows progress until the experiment has ended.
  Outcome Watch(const std::string& id, const std::stop_token& stop) const;

  // Asks for the end, and watches for it.
  Outcome Stop(const std::string& id, const std::stop_token& stop = {}) const;

 private:
  rpc::Peer<v1::ExperimentService> peer_;
};

// To standard output.
void Print(const v1::ExperimentStatus& status, bool json);

// Aborted, with its cause, if the experiment failed.
absl::Status CheckNotFailed(const v1::ExperimentStatus& status);

}  // namespace dreamweir::cli
