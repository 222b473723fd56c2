#pragma once

#include <stop_token>
#include <string>
#include <vector>

#include "common/base/process.h"
#include "common/replay/client/shards.h"
#include "dreamweir/v1/experiment.pb.h"

namespace dreamweir::bench {

inline constexpr absl::Duration kTimeout = absl::Minutes(1);

struct LocalServer {
  ChildProcess process;
  std::string address;
};

// Runs `command` with --address-file, and waits until it writes its address. The names of that file
// and of its log begin with `stem`.
absl::StatusOr<LocalServer> StartServer(std::vector<std::string> command, const std::string& stem,
                                        const std::stop_token& stop);

// Runs replay shards as child processes, without a coordinator. They end with this object.
class LocalShards {
 public:
  absl::Status Start(const v1::ReplaySpec& spec, const std::stop_token& stop);

  replay::Shards Connect() const;

  int64_t PeakResidentBytes() const;  // Returns the peak of the largest shard.
  double CpuSeconds() const;          // Returns the sum over all shards.

 private:
  TemporaryDirectory directory_;
  std::vector<LocalServer> servers_;
};

}  // namespace dreamweir::bench
