#pragma once

#include <deque>

#include "common/replay/client/replay_sampler.h"
#include "services/replay/shard.h"
#include "tests/support/replay.h"

namespace dreamweir::test {

// Serves replay shards on loopback from this process, each with one table.
class LocalShards {
 public:
  LocalShards(int count, replay::Table::Options options) {
    for (int i = 0; i < count; ++i, ++options.seed) served_.emplace_back(options);
  }

  replay::Table& table(size_t shard) { return served_[shard].table; }

  std::string address(size_t shard) const { return served_[shard].server.address(); }

  replay::Shards Connect() const {
    replay::Shards shards;
    for (const Served& served : served_)
      shards.emplace_back("a shard", served.server.address(), absl::Minutes(1));
    return shards;
  }

  replay::ReplaySampler Sampler(int length, int lead = 0) const {
    return {Connect(), "", MakeWindow(lead, length), 0};
  }

 private:
  struct Served {
    explicit Served(const replay::Table::Options& options)
        : table(shard.AddTable(replay::kRealTable, options)) {}

    replay::Shard shard;
    replay::Table& table;
    rpc::Server server = Must(rpc::Server::Start("127.0.0.1:0", {&shard}));
  };

  std::deque<Served> served_;
};

}  // namespace dreamweir::test
