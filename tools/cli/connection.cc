#include "tools/cli/connection.h"

#include <iostream>

#include "common/base/seeds.h"
#include "common/envs/make_env.h"
#include "common/run/summary.h"
#include "tools/cli/display.h"

namespace dreamweir::cli {

Connection::Outcome Connection::Submit(const v1::ExperimentSpec& spec,
                                       const std::string& request_id,
                                       const std::stop_token& stop) const {
  const absl::Duration start =
      absl::Seconds(envs::IsBuiltIn(spec.env()) ? 0 : 2 * spec.env().start_seconds());
  v1::SubmitRequest request;
  *request.mutable_spec() = spec;
  request.set_request_id(request_id.empty() ? absl::StrCat(UniqueId()) : request_id);
  for (int attempt = 1;; ++attempt) {
    const auto response = Patient(start).CallOnce(&Stub::Submit, request, stop);
    if (response.ok()) return response->status();
    if (!absl::IsUnavailable(response.status()) || attempt == 3 ||
        !SleepFor(absl::Milliseconds(500), stop))
      return response.status();
  }
}

Connection::Outcome Connection::Status(const std::string& id, const std::stop_token& stop) const {
  v1::GetStatusRequest request;
  request.set_id(id);
  DW_ASSIGN_OR_RETURN(const auto response, peer_.CallOnce(&Stub::GetStatus, request, stop));
  return response.status();
}

Connection::Outcome Connection::Watch(const std::string& id, const std::stop_token& stop,
                                      bool patient) const {
  v1::WatchRequest request;
  request.set_id(id);
  ProgressDisplay display;
  v1::ExperimentStatus last;
  for (absl::Time since = absl::InfiniteFuture();; SleepFor(absl::Milliseconds(200), stop)) {
    absl::Status status =
        peer_.Read(&Stub::Watch, request, stop, [&](const v1::WatchResponse& response) {
          display.Show(last = response.status());
          since = absl::InfiniteFuture();
          return absl::OkStatus();
        });
    if (status.ok()) return last;
    if (!patient || last.id().empty() || !peer_.link().MayRecover(status, since)) return status;
  }
}

Connection::Outcome Connection::Stop(const std::string& id, const std::stop_token& stop) const {
  v1::StopRequest request;
  request.set_id(id);
  DW_RETURN_IF_ERROR(peer_.CallOnce(&Stub::Stop, request, stop).status());
  return Watch(id, stop);
}

void Print(const v1::ExperimentStatus& status, bool json) {
  std::cout << (json ? FormatJson(StatusToJson(status)) : Describe(status)) << std::flush;
}

void PrintStarted(const v1::ExperimentStatus& status, bool json) {
  ProgressDisplay().Warn(status);
  if (json) return Print(status, json);
  std::cout << status.id() << '\n';
}

absl::Status CheckNotFailed(const v1::ExperimentStatus& status) {
  return status.state() == v1::STATE_FAILED ? absl::AbortedError(status.error()) : absl::OkStatus();
}

}  // namespace dreamweir::cli
