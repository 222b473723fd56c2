#include "tools/cli/connection.h"

#include <iostream>

#include "common/base/seeds.h"
#include "common/envs/make_env.h"
#include "common/run/summary.h"
#include "tools/cli/display.h"

namespace dreamweir::cli {
namespace {

std::vector<v1::SubmitWithEncoderRequest> InPieces(const v1::SubmitRequest& request,
                                                   std::string_view encoder) {
  constexpr size_t kPieceBytes = 1 << 20;
  std::vector<v1::SubmitWithEncoderRequest> pieces(1);
  *pieces[0].mutable_request() = request;
  for (size_t first = 0; first < encoder.size(); first += kPieceBytes)
    pieces.emplace_back().set_piece(encoder.substr(first, kPieceBytes));
  return pieces;
}

}  // namespace

Connection::Outcome Connection::Submit(const v1::ExperimentSpec& spec,
                                       const std::string& request_id, const std::stop_token& stop,
                                       const UserEncoder* encoder, const std::string& label) const {
  const absl::Duration start =
      absl::Seconds(envs::IsBuiltIn(spec.env()) ? 0 : 2 * spec.env().start_seconds());
  v1::SubmitRequest request;
  *request.mutable_spec() = spec;
  request.set_label(label);
  request.set_request_id(request_id.empty() ? absl::StrCat(UniqueId()) : request_id);
  const auto submit = [&]() -> Outcome {
    if (encoder == nullptr) {
      DW_ASSIGN_OR_RETURN(const auto response,
                          Patient(start).CallOnce(&Stub::Submit, request, stop));
      return response.status();
    }
    const auto pieces = InPieces(request, EncodeEncoder(*encoder));
    // Each piece may take a second.
    DW_ASSIGN_OR_RETURN(const auto response,
                        Patient(start + absl::Seconds(pieces.size()))
                            .WriteOnce(&Stub::SubmitWithEncoder, pieces, stop));
    return response.status();
  };
  for (int attempt = 1;; ++attempt) {
    Outcome outcome = submit();
    if (!absl::IsUnavailable(outcome.status()) || attempt == 3 ||
        !SleepFor(absl::Milliseconds(500), stop))
      return outcome;
  }
}

Connection::Outcome Connection::Resume(const std::string& id,
                                       const std::vector<std::string>& overrides,
                                       const std::stop_token& stop) const {
  v1::ResumeRequest request;
  request.set_id(id);
  request.mutable_overrides()->Assign(overrides.begin(), overrides.end());
  DW_ASSIGN_OR_RETURN(const auto response,
                      Patient(absl::Minutes(10)).CallOnce(&Stub::Resume, request, stop));
  return response.status();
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
