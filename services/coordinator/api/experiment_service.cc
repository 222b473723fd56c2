#include "services/coordinator/api/experiment_service.h"

#include "common/base/text.h"
#include "common/rpc/transport.h"
#include "common/run/run_mirror.h"
#include "common/run/summary.h"
#include "services/coordinator/api/log_reader.h"
#include "services/coordinator/api/run_files.h"

namespace dreamweir::coordinator {
namespace {

constexpr absl::Duration kStreamPeriod = absl::Milliseconds(200);
constexpr absl::Duration kDownloadPeriod = absl::Seconds(2);

using Outcome = absl::StatusOr<v1::ExperimentStatus>;

}  // namespace

Outcome ExperimentService::StatusFor(const grpc::ServerContext& call, const std::string& id) {
  DW_RETURN_IF_ERROR(access_.Require(call, Caller::Role::kRead).status());
  return coordinator_.Status(id);
}

grpc::Status ExperimentService::Submit(grpc::ServerContext* context,
                                       const v1::SubmitRequest* request,
                                       v1::SubmitResponse* response) {
  return rpc::Answer(*response->mutable_status(), [&]() -> Outcome {
    DW_ASSIGN_OR_RETURN(const Caller caller, access_.Require(*context, Caller::Role::kSubmit));
    return coordinator_.Submit(*request, caller);
  });
}

grpc::Status ExperimentService::SubmitWithEncoder(
    grpc::ServerContext* context, grpc::ServerReader<v1::SubmitWithEncoderRequest>* reader,
    v1::SubmitWithEncoderResponse* response) {
  return rpc::Answer(*response->mutable_status(), [&]() -> Outcome {
    DW_ASSIGN_OR_RETURN(const Caller caller, access_.Require(*context, Caller::Role::kSubmit));
    v1::SubmitRequest request;
    std::string file;
    for (v1::SubmitWithEncoderRequest part; reader->Read(&part);) {
      if (part.has_request()) request = part.request();
      file += part.piece();
      if (std::ssize(file) > kLargestEncoder)
        return InvalidArgument("the encoder is larger than ", FormatBytes(kLargestEncoder));
    }
    const absl::StatusOr<SharedEncoder> encoder = DecodeEncoder(file);
    if (!encoder.ok()) return InvalidArgument("the encoder: ", encoder.status().message());
    return coordinator_.Submit(request, caller, *encoder);
  });
}

grpc::Status ExperimentService::List(grpc::ServerContext* context,
                                     const v1::ListRequest* /*request*/,
                                     v1::ListResponse* response) {
  return rpc::Handle([&]() -> absl::Status {
    DW_RETURN_IF_ERROR(access_.Require(*context, Caller::Role::kRead).status());
    for (v1::ExperimentStatus& status : coordinator_.List())
      *response->add_experiments() = std::move(status);
    return absl::OkStatus();
  });
}

grpc::Status ExperimentService::GetStatus(grpc::ServerContext* context,
                                          const v1::GetStatusRequest* request,
                                          v1::GetStatusResponse* response) {
  return rpc::Answer(*response->mutable_status(),
                     [&] { return StatusFor(*context, request->id()); });
}

grpc::Status ExperimentService::Watch(grpc::ServerContext* context, const v1::WatchRequest* request,
                                      grpc::ServerWriter<v1::WatchResponse>* writer) {
  return rpc::Handle([&]() -> absl::Status {
    for (v1::WatchResponse response;; SleepFor(kStreamPeriod, {})) {
      DW_ASSIGN_OR_RETURN(*response.mutable_status(), StatusFor(*context, request->id()));
      if (!writer->Write(response) || HasEnded(response.status())) return absl::OkStatus();
    }
  });
}

grpc::Status ExperimentService::ReadLogs(grpc::ServerContext* context,
                                         const v1::ReadLogsRequest* request,
                                         grpc::ServerWriter<v1::ReadLogsResponse>* writer) {
  return rpc::Handle([&]() -> absl::Status {
    std::optional<TemporaryDirectory> downloads;
    for (LogReader reader(request->worker()); !context->IsCancelled();) {
      // The status comes first, so that the lines written before the end are all read after it.
      DW_ASSIGN_OR_RETURN(const v1::ExperimentStatus status, StatusFor(*context, request->id()));
      if (!downloads && !coordinator_.HasFilesOf(status)) downloads.emplace();
      const RunDirectory run(downloads ? downloads->path() : Path(status.run_dir()));
      if (downloads) {
        DW_ASSIGN_OR_RETURN(storage::Mirror mirror, MirrorOf(run, status.url()));
        DW_RETURN_IF_ERROR(mirror.Download({{"logs/" + request->worker()}}));
      }
      for (bool is_read = false; !is_read && !context->IsCancelled();) {
        DW_ASSIGN_OR_RETURN(const auto news, reader.Read(run));
        is_read = !news || !writer->Write(*news);
      }
      if (!request->follow() || HasEnded(status))
        return status.starts() == 0 ? absl::OkStatus() : reader.CheckMatched();
      SleepFor(downloads ? kDownloadPeriod : kStreamPeriod, {});
    }
    return absl::OkStatus();
  });
}

grpc::Status ExperimentService::Stop(grpc::ServerContext* context, const v1::StopRequest* request,
                                     v1::StopResponse* response) {
  return rpc::Answer(*response->mutable_status(), [&]() -> Outcome {
    DW_RETURN_IF_ERROR(access_.RequireOwner(*context, request->id(), coordinator_).status());
    return coordinator_.Stop(request->id());
  });
}

grpc::Status ExperimentService::Resume(grpc::ServerContext* context,
                                       const v1::ResumeRequest* request,
                                       v1::ResumeResponse* response) {
  return rpc::Answer(*response->mutable_status(), [&]() -> Outcome {
    DW_ASSIGN_OR_RETURN(const Caller caller,
                        access_.RequireOwner(*context, request->id(), coordinator_));
    return coordinator_.Resume(request->id(),
                               {request->overrides().begin(), request->overrides().end()}, caller);
  });
}

grpc::Status ExperimentService::Fetch(grpc::ServerContext* context, const v1::FetchRequest* request,
                                      grpc::ServerWriter<v1::FetchResponse>* writer) {
  return rpc::Handle([&]() -> absl::Status {
    DW_ASSIGN_OR_RETURN(const v1::ExperimentStatus status, StatusFor(*context, request->id()));
    const auto send = [&](const v1::FetchResponse& piece) { return writer->Write(piece); };
    if (coordinator_.HasFilesOf(status))
      return SendFiles(RunDirectory(status.run_dir()), *request, send);
    return SendObjects(status.url(), *request, send);
  });
}

grpc::Status ExperimentService::Scale(grpc::ServerContext* context, const v1::ScaleRequest* request,
                                      v1::ScaleResponse* response) {
  return rpc::Answer(*response->mutable_status(), [&]() -> Outcome {
    DW_RETURN_IF_ERROR(access_.RequireOwner(*context, request->id(), coordinator_).status());
    return coordinator_.Scale(*request);
  });
}

grpc::Status ExperimentService::Delete(grpc::ServerContext* context,
                                       const v1::DeleteRequest* request,
                                       v1::DeleteResponse* /*response*/) {
  return rpc::Handle([&]() -> absl::Status {
    DW_RETURN_IF_ERROR(access_.RequireOwner(*context, request->id(), coordinator_).status());
    return coordinator_.Delete(request->id());
  });
}

}  // namespace dreamweir::coordinator
