#include "tools/bench/replay_speed.h"

#include <algorithm>
#include <random>

#include "common/base/memory.h"
#include "common/base/process.h"
#include "common/clients/replay_sampler.h"
#include "common/clients/replay_writer.h"
#include "common/config/memory.h"
#include "tools/bench/bare_stream.h"
#include "tools/bench/rate.h"

namespace dreamweir::bench {
namespace {

constexpr absl::Duration kTimeout = absl::Minutes(1);
constexpr absl::Duration kLongestFill = absl::Minutes(1);
// Of random rows for a column.
constexpr int64_t kPoolRows = 4096;

// Shards without a coordinator, which end with this object.
class Servers {
 public:
  absl::Status Start(const v1::ReplaySpec& spec, const std::stop_token& stop) {
    for (int index = 0; index < spec.shards(); ++index) {
      const std::string stem = directory_ / absl::StrCat(index);
      std::vector<std::string> command = {
          SiblingProgram("dreamweir-replay"),
          "--listen=127.0.0.1:0",
          "--address-file=" + stem + ".address",
          "--selector=" + spec.selector(),
          absl::StrCat("--capacity=", spec.capacity() / spec.shards()),
          absl::StrCat("--priority-exponent=", spec.priority_exponent()),
          absl::StrCat("--half-life=", std::max(1.0, spec.half_life() / spec.shards()))};
      if (spec.durable()) command.push_back("--dir=" + stem);
      DW_ASSIGN_OR_RETURN(ChildProcess process, ChildProcess::Start(command, stem + ".log"));
      for (const absl::Time deadline = SteadyNow() + kTimeout; !Exists(stem + ".address");) {
        if (process.Poll() || SteadyNow() > deadline)
          return absl::InternalError("a shard did not start: " +
                                     ReadFile(stem + ".log").value_or(""));
        if (!SleepFor(absl::Milliseconds(10), stop)) return absl::CancelledError("interrupted");
      }
      processes_.push_back(std::move(process));
      DW_ASSIGN_OR_RETURN(addresses_.emplace_back(), ReadFile(stem + ".address"));
    }
    return absl::OkStatus();
  }

  clients::Shards Connect() const {
    clients::Shards shards;
    for (const std::string& address : addresses_) shards.emplace_back("a shard", address, kTimeout);
    return shards;
  }

  int64_t PeakResidentBytes() const {
    int64_t peak = 0;
    for (const ChildProcess& process : processes_)
      peak = std::max(peak, dreamweir::PeakResidentBytes(process.pid()));
    return peak;
  }

 private:
  TemporaryDirectory directory_;
  std::vector<ChildProcess> processes_;
  std::vector<std::string> addresses_;
};

// For each column, the rows to send, round and round.
absl::StatusOr<Arrays> MakePool(const v1::ExperimentSpec& spec, const Spaces& spaces,
                                const Path& frames) {
  Arrays pool = BlankRows(spaces, kPoolRows);
  for (const auto& [name, action] : spaces.actions)
    pool.emplace(column::Action(name), action.type.Times(kPoolRows));
  std::mt19937_64 random(spec.seed());
  bool has_image = false;
  for (auto& [name, column] : pool) {
    std::ranges::generate(column.values<uint64_t>(), std::ref(random));
    const ArrayType row = column.type().Row();
    if (frames.empty() || !IsImage(row)) continue;
    has_image = true;
    DW_ASSIGN_OR_RETURN(std::string bytes, ReadFile(frames));
    const int64_t count = std::max<int64_t>(1, std::ssize(bytes) / row.bytes());
    DW_ASSIGN_OR_RETURN(
        column, Annotate(Array::FromBytes(row.Times(count), std::move(bytes)), frames.string()));
  }
  if (!frames.empty() && !has_image)
    return InvalidArgument("--frames needs an environment with images");
  return pool;
}

// The steps of a batch of environments, each of which goes through its own part of the pool.
std::vector<Arrays> StepsOf(const Arrays& pool, int64_t envs) {
  int64_t rows = 0;
  for (const auto& [name, column] : pool) rows = std::max(rows, column.rows());
  std::vector<Arrays> steps(std::max<int64_t>(1, rows / envs));
  for (int64_t t = 0; t < std::ssize(steps); ++t) {
    for (const auto& [name, column] : pool) {
      Array& step = steps[t][name] = Array(column.type().Row().Times(envs));
      for (int64_t env = 0; env < envs; ++env) {
        std::ranges::copy(column.row<char>((env * std::ssize(steps) + t) % column.rows()),
                          step.row<char>(env).begin());
      }
    }
  }
  return steps;
}

Work Writing(const v1::ExperimentSpec& spec, const Servers& servers,
             const std::vector<Arrays>& steps) {
  return [&](int thread, std::atomic<int64_t>& count, const std::stop_token& stop) -> absl::Status {
    const int64_t envs = spec.actors().envs();
    clients::ReplayWriter writer(servers.Connect(), "", thread * envs);
    for (uint64_t t = MixBits(thread); !stop.stop_requested();
         count += envs * spec.actors().chunk_length()) {
      for (int i = 0; i < spec.actors().chunk_length(); ++i)
        writer.Add(steps[t++ % steps.size()], {});
      DW_RETURN_IF_ERROR(writer.Flush(stop));
    }
    return absl::OkStatus();
  };
}

Work Reading(const v1::ExperimentSpec& spec, const Servers& servers) {
  return [&](int thread, std::atomic<int64_t>& steps, const std::stop_token& stop) -> absl::Status {
    const int64_t length = spec.learners().sequence_length();
    clients::ReplaySampler sampler(servers.Connect(), "", clients::MakeWindow(0, length), thread);
    clients::ReplaySampler::Sequences batch;
    std::vector<float> priorities(spec.learners().batch_size());
    for (std::mt19937 random(thread); !stop.stop_requested();
         steps += length * std::ssize(priorities)) {
      DW_ASSIGN_OR_RETURN(const bool drawn,
                          sampler.Draw(spec.learners().batch_size(), batch, stop));
      if (!drawn)
        return InvalidArgument("the shards hold no whole sequence; raise replay.capacity");
      if (spec.replay().selector() != "prioritized") continue;
      for (float& priority : priorities)
        priority = std::uniform_real_distribution<float>(0.1, 2)(random);
      DW_RETURN_IF_ERROR(sampler.UpdatePriorities(batch.keys, priorities, stop));
    }
    return absl::OkStatus();
  };
}

}  // namespace

absl::StatusOr<ReplaySpeed> MeasureReplay(const v1::ExperimentSpec& spec, const Spaces& spaces,
                                          const ReplayLoad& load, const std::stop_token& stop) {
  if (spec.replay().selector() == "queue")
    return InvalidArgument(
        "bench replay times writers and readers apart, which a queue does not allow");
  DW_RETURN_IF_ERROR(config::CheckReplayFits(spec.replay(), FindMemoryLimit()));
  KeepFreedMemory();  // As actors and learners do.
  DW_ASSIGN_OR_RETURN(const Arrays pool, MakePool(spec, spaces, load.frames));
  const std::vector<Arrays> steps = StepsOf(pool, spec.actors().envs());
  Servers servers;
  DW_RETURN_IF_ERROR(servers.Start(spec.replay(), stop));
  const clients::Shards shards = servers.Connect();

  const absl::Time start = SteadyNow();
  const auto full = [&] {
    const auto table = clients::AddUp(shards, "", stop);
    return !table.ok() || 10 * table->appended_rows() > 11 * table->rows() ||
           SteadyNow() - start > kLongestFill;
  };
  ReplaySpeed speed;
  DW_ASSIGN_OR_RETURN(
      speed.inserted_steps_per_second,
      MeasureRate(load.writers, Writing(spec, servers, steps), full, load.duration, stop));
  DW_ASSIGN_OR_RETURN(
      speed.sampled_steps_per_second,
      MeasureRate(load.readers, Reading(spec, servers), [] { return true; }, load.duration, stop));
  DW_ASSIGN_OR_RETURN(speed.bare_stream_bytes_per_second,
                      MeasureBareStreams(load.readers, load.duration, stop));

  DW_ASSIGN_OR_RETURN(const v1::DescribeResponse table, clients::AddUp(shards, "", stop));
  speed.rows = table.rows();
  for (const auto& [name, column] : pool) speed.raw_bytes_per_step += column.type().Row().bytes();
  speed.stored_bytes_per_step =
      static_cast<double>(table.used_bytes()) / static_cast<double>(table.rows());
  speed.peak_resident_bytes = servers.PeakResidentBytes();
  return speed;
}

}  // namespace dreamweir::bench
