#pragma once

#include "dreamweir/v1/coordinator.grpc.pb.h"
#include "services/coordinator/api/access.h"
#include "services/coordinator/experiments/coordinator.h"

namespace dreamweir::coordinator {

// Serves the RPCs by which users submit, watch and control experiments.
class ExperimentService final : public v1::ExperimentService::Service {
 public:
  ExperimentService(Coordinator& coordinator, const Access& access)
      : coordinator_(coordinator), access_(access) {}

  grpc::Status Submit(grpc::ServerContext* context, const v1::SubmitRequest* request,
                      v1::SubmitResponse* response) override;
  grpc::Status SubmitWithEncoder(grpc::ServerContext* context,
                                 grpc::ServerReader<v1::SubmitWithEncoderRequest>* reader,
                                 v1::SubmitWithEncoderResponse* response) override;
  grpc::Status List(grpc::ServerContext* context, const v1::ListRequest* request,
                    v1::ListResponse* response) override;
  grpc::Status GetStatus(grpc::ServerContext* context, const v1::GetStatusRequest* request,
                         v1::GetStatusResponse* response) override;
  grpc::Status Watch(grpc::ServerContext* context, const v1::WatchRequest* request,
                     grpc::ServerWriter<v1::WatchResponse>* writer) override;
  grpc::Status ReadLogs(grpc::ServerContext* context, const v1::ReadLogsRequest* request,
                        grpc::ServerWriter<v1::ReadLogsResponse>* writer) override;
  grpc::Status Stop(grpc::ServerContext* context, const v1::StopRequest* request,
                    v1::StopResponse* response) override;
  grpc::Status Resume(grpc::ServerContext* context, const v1::ResumeRequest* request,
                      v1::ResumeResponse* response) override;
  grpc::Status Fetch(grpc::ServerContext* context, const v1::FetchRequest* request,
                     grpc::ServerWriter<v1::FetchResponse>* writer) override;
  grpc::Status Scale(grpc::ServerContext* context, const v1::ScaleRequest* request,
                     v1::ScaleResponse* response) override;
  grpc::Status Delete(grpc::ServerContext* context, const v1::DeleteRequest* request,
                      v1::DeleteResponse* response) override;

 private:
  // Returns the experiment's status, if the caller may read.
  absl::StatusOr<v1::ExperimentStatus> StatusFor(const grpc::ServerContext& call,
                                                 const std::string& id);

  Coordinator& coordinator_;
  const Access& access_;
};

}  // namespace dreamweir::coordinator
