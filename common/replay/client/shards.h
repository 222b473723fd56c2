#pragma once

#include <vector>

#include "common/rpc/peer.h"
#include "dreamweir/v1/replay.grpc.pb.h"

namespace dreamweir::replay {

// Holds a client for each replay shard, in the order of their indices.
using Shards = std::vector<rpc::Peer<v1::ReplayService>>;

// This table holds the rows from real environments.
inline constexpr char kRealTable[] = "real";

inline v1::Window MakeWindow(int64_t lead, int64_t length) {
  v1::Window window;
  window.set_lead(static_cast<int>(lead));
  window.set_length(static_cast<int>(length));
  return window;
}

// Returns a table's used_bytes, rows and appended_rows, summed over all shards. The other fields
// are left unset.
inline absl::StatusOr<v1::DescribeResponse> DescribeTable(const Shards& shards,
                                                          const std::string& table,
                                                          const std::stop_token& stop) {
  v1::DescribeRequest request;
  request.set_table(table);
  v1::DescribeResponse sum;
  for (const auto& shard : shards) {
    DW_ASSIGN_OR_RETURN(const auto one,
                        shard.Call(&v1::ReplayService::Stub::Describe, request, stop));
    sum.set_used_bytes(sum.used_bytes() + one.used_bytes());
    sum.set_rows(sum.rows() + one.rows());
    sum.set_appended_rows(sum.appended_rows() + one.appended_rows());
  }
  return sum;
}

}  // namespace dreamweir::replay
