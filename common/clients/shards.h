#pragma once

#include <vector>

#include "common/rpc/peer.h"
#include "dreamweir/v1/replay.grpc.pb.h"

namespace dreamweir::clients {

// By index.
using Shards = std::vector<rpc::Peer<v1::ReplayService>>;

// The table of rows from real environments.
inline constexpr char kRealTable[] = "real";

}  // namespace dreamweir::clients
