#include "tools/bench/cpp/local_shards.h"

#include <algorithm>

#include "common/base/memory.h"
#include "common/base/waiting.h"

namespace dreamweir::bench {

absl::StatusOr<LocalServer> StartServer(std::vector<std::string> command, const std::string& stem,
                                        const std::stop_token& stop) {
  command.push_back("--address-file=" + stem + ".address");
  DW_ASSIGN_OR_RETURN(ChildProcess process, ChildProcess::Start(command, stem + ".log"));
  for (const absl::Time deadline = SteadyNow() + kTimeout; !Exists(stem + ".address");) {
    if (process.Poll() || SteadyNow() > deadline) {
      return absl::InternalError(
          absl::StrCat(command[0], " did not start: ", ReadFile(stem + ".log").value_or("")));
    }
    if (!SleepFor(absl::Milliseconds(10), stop)) return absl::CancelledError("interrupted");
  }
  DW_ASSIGN_OR_RETURN(std::string address, ReadFile(stem + ".address"));
  return LocalServer{std::move(process), std::move(address)};
}

absl::Status LocalShards::Start(const v1::ReplaySpec& spec, const std::stop_token& stop) {
  for (int index = 0; index < spec.shards(); ++index) {
    const std::string stem = directory_ / absl::StrCat(index);
    std::vector<std::string> command = {
        SiblingProgram("dreamweir-replay"),
        "--listen=127.0.0.1:0",
        "--selector=" + spec.selector(),
        absl::StrCat("--capacity=", spec.capacity() / spec.shards()),
        absl::StrCat("--priority-exponent=", spec.priority_exponent()),
        absl::StrCat("--half-life=", std::max(1.0, spec.half_life() / spec.shards()))};
    if (spec.durable()) command.push_back("--dir=" + stem);
    DW_ASSIGN_OR_RETURN(LocalServer server, StartServer(std::move(command), stem, stop));
    servers_.push_back(std::move(server));
  }
  return absl::OkStatus();
}

replay::Shards LocalShards::Connect() const {
  replay::Shards shards;
  for (const LocalServer& server : servers_)
    shards.emplace_back("a shard", server.address, kTimeout);
  return shards;
}

int64_t LocalShards::PeakResidentBytes() const {
  int64_t peak = 0;
  for (const LocalServer& server : servers_)
    peak = std::max(peak, dreamweir::PeakResidentBytes(server.process.pid()));
  return peak;
}

double LocalShards::CpuSeconds() const {
  double seconds = 0;
  for (const LocalServer& server : servers_) seconds += server.process.CpuSeconds();
  return seconds;
}

}  // namespace dreamweir::bench
