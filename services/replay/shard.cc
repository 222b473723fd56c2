#include "services/replay/shard.h"

#include "common/data/array_proto.h"
#include "common/rpc/transport.h"

namespace dreamweir::replay {
namespace {

// gRPC makes a request for one handler and drops it afterwards, so its bytes are free to take.
absl::StatusOr<Arrays> Take(const ArrayProtos& protos) {
  return MoveFromProto(const_cast<ArrayProtos&>(protos));
}

}  // namespace

absl::StatusOr<Table*> Shard::Find(const std::string& name) {
  const auto found = tables_.find(name);
  if (found == tables_.end()) return absl::NotFoundError("there is no table \"" + name + "\"");
  return &found->second;
}

grpc::Status Shard::Append(grpc::ServerContext* /*context*/, const v1::AppendRequest* request,
                           v1::AppendResponse* /*response*/) {
  return rpc::Handle([&]() -> absl::Status {
    DW_ASSIGN_OR_RETURN(Table* const table, Find(request->table()));
    for (const v1::Chunk& message : request->chunks()) {
      Chunk chunk{message.stream(), message.incarnation(), message.sequence()};
      DW_ASSIGN_OR_RETURN(chunk.rows.columns, Take(message.columns()));
      DW_ASSIGN_OR_RETURN(chunk.rows.states, Take(message.states()));
      DW_RETURN_IF_ERROR(table->Append(std::move(chunk)));
    }
    return absl::OkStatus();
  });
}

grpc::Status Shard::Sample(grpc::ServerContext* /*context*/, const v1::SampleRequest* request,
                           v1::SampleResponse* response) {
  return rpc::Handle([&]() -> absl::Status {
    DW_ASSIGN_OR_RETURN(Table* const table, Find(request->table()));
    DW_ASSIGN_OR_RETURN(replay::Sample sample, table->Draw(request->count(), request->length()));
    response->set_mass(sample.mass);
    for (const RowKey& key : sample.keys) {
      v1::RowKey& message = *response->add_keys();
      message.set_table_incarnation(key.table_incarnation);
      message.set_stream_serial(key.stream_serial);
      message.set_row(key.row);
    }
    MoveToProto(std::move(sample.rows.columns), *response->mutable_columns());
    MoveToProto(std::move(sample.rows.states), *response->mutable_states());
    return absl::OkStatus();
  });
}

grpc::Status Shard::UpdateStates(grpc::ServerContext* /*context*/,
                                 const v1::UpdateStatesRequest* request,
                                 v1::UpdateStatesResponse* /*response*/) {
  return rpc::Handle([&]() -> absl::Status {
    DW_ASSIGN_OR_RETURN(Table* const table, Find(request->table()));
    DW_ASSIGN_OR_RETURN(const Arrays states, Take(request->states()));
    std::vector<RowKey> keys;
    for (const v1::RowKey& key : request->keys()) {
      keys.push_back({key.table_incarnation(), key.stream_serial(), key.row()});
    }
    return table->UpdateStates(keys, states);
  });
}

}  // namespace dreamweir::replay
