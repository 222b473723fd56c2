#pragma once

#include <absl/status/statusor.h>

#include <map>
#include <stop_token>
#include <string>

#include "common/replay/table/table.h"
#include "common/rpc/transport.h"
#include "common/telemetry/metrics.h"
#include "dreamweir/v1/experiment.pb.h"
#include "dreamweir/v1/replay.grpc.pb.h"

namespace dreamweir::replay {

// For a shard that gets `share` of all rows.
Table::Options OptionsFor(const v1::ReplaySpec& spec, double share, uint64_t seed);

// Serves tables.
class Shard final : public v1::ReplayService::Service {
 public:
  // Only before it serves.
  Table& AddTable(const std::string& name, const Table::Options& options);

  // For its server, once it has all its tables.
  rpc::ServerLimits limits() const;

  // Keeps the metrics up to date and the memory within its bound, until `stop`.
  void ShowMetrics(telemetry::Metrics& metrics, const std::stop_token& stop) const;

  grpc::Status Append(grpc::ServerContext* context, const v1::AppendRequest* request,
                      v1::AppendResponse* response) override;
  grpc::Status Sample(grpc::ServerContext* context, const v1::SampleRequest* request,
                      grpc::ServerWriter<v1::SampleResponse>* writer) override;
  grpc::Status Reserve(grpc::ServerContext* context, const v1::ReserveRequest* request,
                       v1::ReserveResponse* response) override;
  grpc::Status UpdatePriorities(grpc::ServerContext* context,
                                const v1::UpdatePrioritiesRequest* request,
                                v1::UpdatePrioritiesResponse* response) override;
  grpc::Status UpdateStates(grpc::ServerContext* context, const v1::UpdateStatesRequest* request,
                            v1::UpdateStatesResponse* response) override;
  grpc::Status Describe(grpc::ServerContext* context, const v1::DescribeRequest* request,
                        v1::DescribeResponse* response) override;

 private:
  // Runs `function` on the table that a request names.
  grpc::Status With(const std::string& name, absl::FunctionRef<absl::Status(Table&)> function);

  std::map<std::string, Table> tables_;
  int64_t capacity_ = 0;  // Of all tables.
};

}  // namespace dreamweir::replay
