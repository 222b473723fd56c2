#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "common/replay/table.h"
#include "dreamweir/v1/replay.grpc.pb.h"

namespace dreamweir::replay {

// By name.
using Tables = std::map<std::string, Table, std::less<>>;

// Serves tables, which must outlive it.
class Shard final : public v1::ReplayService::Service {
 public:
  explicit Shard(Tables& tables) : tables_(tables) {}

  grpc::Status Append(grpc::ServerContext* context, const v1::AppendRequest* request,
                      v1::AppendResponse* response) override;
  grpc::Status Sample(grpc::ServerContext* context, const v1::SampleRequest* request,
                      v1::SampleResponse* response) override;
  grpc::Status UpdateStates(grpc::ServerContext* context, const v1::UpdateStatesRequest* request,
                            v1::UpdateStatesResponse* response) override;

 private:
  absl::StatusOr<Table*> Find(const std::string& name);

  Tables& tables_;
};

}  // namespace dreamweir::replay
