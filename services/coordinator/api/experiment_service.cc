#include "services/coordinator/api/experiment_service.h"

#include "common/base/text.h"
#include "common/rpc/transport.h"
#include "common/run/summary.h"
#include "services/coordinator/api/log_reader.h"
#include "services/coordinator/api/run_files.h"

namespace dreamweir::coordinator {
namespace {

constexpr absl::Duration kStreamPeriod = absl::Milliseconds(200);

}  // namespace

grpc::Status ExperimentService::Submit(grpc::ServerContext* /*context*/,
                                       const v1::SubmitRequest* request,
                                       v1::SubmitResponse* response) {
  return rpc::Answer(*response->mutable_status(), [&] { return coordinator_.Submit(*request); });
}

grpc::Status ExperimentService::SubmitWithEncoder(
    grpc::ServerContext* /*context*/, grpc::ServerReader<v1::SubmitWithEncoderRequest>* reader,
    v1::SubmitWithEncoderResponse* response) {
  return rpc::Answer(*response->mutable_status(), [&]() -> absl::StatusOr<v1::ExperimentStatus> {
    v1::SubmitRequest request;
    std::string file;
    for (v1::SubmitWithEncoderRequest part; reader->Read(&part);) {
      if (part.has_request()) request = part.request();
      if (std::ssize(file += part.piece()) > kLargestEncoder)
        return InvalidArgument("the encoder is larger than ", FormatBytes(kLargestEncoder));
    }
    const absl::StatusOr<SharedEncoder> encoder = DecodeEncoder(file);
    if (!encoder.ok()) return InvalidArgument("the encoder: ", encoder.status().message());
    return coordinator_.Submit(request, *encoder);
  });
}

grpc::Status ExperimentService::List(grpc::ServerContext* /*context*/,
                                     const v1::ListRequest* /*request*/,
                                     v1::ListResponse* response) {
  for (v1::ExperimentStatus& status : coordinator_.List())
    *response->add_experiments() = std::move(status);
  return grpc::Status::OK;
}

grpc::Status ExperimentService::GetStatus(grpc::ServerContext* /*context*/,
                                          const v1::GetStatusRequest* request,
                                          v1::GetStatusResponse* response) {
  return rpc::Answer(*response->mutable_status(),
                     [&] { return coordinator_.Status(request->id()); });
}

grpc::Status ExperimentService::Watch(grpc::ServerContext* /*context*/,
                                      const v1::WatchRequest* request,
                                      grpc::ServerWriter<v1::WatchResponse>* writer) {
  return rpc::Handle([&]() -> absl::Status {
    for (v1::WatchResponse response;; SleepFor(kStreamPeriod, {})) {
      DW_ASSIGN_OR_RETURN(*response.mutable_status(), coordinator_.Status(request->id()));
      if (!writer->Write(response) || HasEnded(response.status())) return absl::OkStatus();
    }
  });
}

grpc::Status ExperimentService::ReadLogs(grpc::ServerContext* context,
                                         const v1::ReadLogsRequest* request,
                                         grpc::ServerWriter<v1::ReadLogsResponse>* writer) {
  return rpc::Handle([&]() -> absl::Status {
    for (LogReader reader(request->worker()); !context->IsCancelled();) {
      // The status comes first, so that the lines written before the end are all read after it.
      DW_ASSIGN_OR_RETURN(const v1::ExperimentStatus status, coordinator_.Status(request->id()));
      DW_ASSIGN_OR_RETURN(const auto news, reader.Read(RunDirectory(status.run_dir())));
      if (news) {
        writer->Write(*news);
      } else if (request->follow() && !HasEnded(status)) {
        SleepFor(kStreamPeriod, {});
      } else {
        return status.starts() == 0 ? absl::OkStatus() : reader.CheckMatched();
      }
    }
    return absl::OkStatus();
  });
}

grpc::Status ExperimentService::Stop(grpc::ServerContext* /*context*/,
                                     const v1::StopRequest* request, v1::StopResponse* response) {
  return rpc::Answer(*response->mutable_status(), [&] { return coordinator_.Stop(request->id()); });
}

grpc::Status ExperimentService::Resume(grpc::ServerContext* /*context*/,
                                       const v1::ResumeRequest* request,
                                       v1::ResumeResponse* response) {
  return rpc::Answer(*response->mutable_status(), [&] {
    return coordinator_.Resume(request->id(),
                               {request->overrides().begin(), request->overrides().end()});
  });
}

grpc::Status ExperimentService::Fetch(grpc::ServerContext* /*context*/,
                                      const v1::FetchRequest* request,
                                      grpc::ServerWriter<v1::FetchResponse>* writer) {
  return rpc::Handle([&]() -> absl::Status {
    DW_ASSIGN_OR_RETURN(const v1::ExperimentStatus status, coordinator_.Status(request->id()));
    return SendFiles(RunDirectory(status.run_dir()), *request,
                     [&](const v1::FetchResponse& piece) { return writer->Write(piece); });
  });
}

grpc::Status ExperimentService::Scale(grpc::ServerContext* /*context*/,
                                      const v1::ScaleRequest* request,
                                      v1::ScaleResponse* response) {
  return rpc::Answer(*response->mutable_status(), [&] { return coordinator_.Scale(*request); });
}

grpc::Status ExperimentService::Delete(grpc::ServerContext* /*context*/,
                                       const v1::DeleteRequest* request,
                                       v1::DeleteResponse* /*response*/) {
  return rpc::Handle([&] { return coordinator_.Delete(request->id()); });
}

}  // namespace dreamweir::coordinator
