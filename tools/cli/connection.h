#pragma once

#include <stop_token>
#include <string>

#include "common/formats/encoder_file.h"
#include "common/rpc/peer.h"
#include "dreamweir/v1/coordinator.grpc.pb.h"

namespace dreamweir::cli {

// The client's side of ExperimentService.
class Connection {
 public:
  using Stub = v1::ExperimentService::Stub;
  using Outcome = absl::StatusOr<v1::ExperimentStatus>;

  explicit Connection(const std::string& address)
      : address_(address), peer_("a coordinator", address, kTimeout) {}

  const rpc::Peer<v1::ExperimentService>& peer() const { return peer_; }

  // For a call in which the coordinator starts an environment.
  rpc::Peer<v1::ExperimentService> Patient(absl::Duration start) const {
    return {"a coordinator", address_, kTimeout + start};
  }

  // Tries a few times, which the request's id makes safe. `encoder` may be null.
  Outcome Submit(const v1::ExperimentSpec& spec, const std::string& request_id = "",
                 const std::stop_token& stop = {}, const UserEncoder* encoder = nullptr,
                 const std::string& label = "") const;
  absl::StatusOr<v1::ListResponse> List(const std::stop_token& stop) const {
    return peer_.CallOnce(&Stub::List, v1::ListRequest(), stop);
  }
  Outcome Resume(const std::string& id, const std::vector<std::string>& overrides,
                 const std::stop_token& stop) const;
  Outcome Status(const std::string& id, const std::stop_token& stop) const;

  // Shows progress until the experiment has ended. With `patient`, it waits for a coordinator that
  // is being restarted.
  Outcome Watch(const std::string& id, const std::stop_token& stop, bool patient = false) const;

  // Asks for the end, and watches for it.
  Outcome Stop(const std::string& id, const std::stop_token& stop = {}) const;

 private:
  static constexpr absl::Duration kTimeout = absl::Seconds(30);

  std::string address_;
  rpc::Peer<v1::ExperimentService> peer_;
};

// Prints the status to standard output.
void Print(const v1::ExperimentStatus& status, bool json);
// Prints the warnings of an experiment that was just started, and then its id or its JSON.
void PrintStarted(const v1::ExperimentStatus& status, bool json);

// Returns Aborted, with its cause, if the experiment failed.
absl::Status CheckNotFailed(const v1::ExperimentStatus& status);

}  // namespace dreamweir::cli
