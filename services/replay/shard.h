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

// Returns the options of a table that gets the fraction `share` of all rows. The capacity and the
// half-life are scaled by `share`.
Table::Options OptionsFor(const v1::ReplaySpec& spec, double share, uint64_t seed);

// Implements the replay service for the named tables that it owns.
class Shard final : public v1::ReplayService::Service {
 public:
  // Adds a table, which lives as long as the shard. Call it only before serving starts.
  Table& AddTable(const std::string& name, const Table::Options& options);

  // Returns the limits for the shard's gRPC server. Call it after all tables have been added.
  rpc::ServerLimits limits() const;

  // Blocks until `stop` is requested. Once a second, it updates `metrics`, and returns freed memory
  // to the kernel if the process is over its budget.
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
  // Runs `function` on the table `name`, or returns NOT_FOUND. An empty name means the only table.
  grpc::Status With(const std::string& name, absl::FunctionRef<absl::Status(Table&)> function);

  std::map<std::string, Table> tables_;
  int64_t capacity_ = 0;  // Of all tables.
};

}  // namespace dreamweir::replay
