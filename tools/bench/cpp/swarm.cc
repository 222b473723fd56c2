// Simulated actors against real shards and a real publisher of weights, each in a process of its
// own, so that its cost shows. An actor is the clients that a real one has, with their connections.
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <iostream>

#include "common/base/logging.h"
#include "common/base/memory.h"
#include "common/replay/client/replay_writer.h"
#include "common/run/summary.h"
#include "common/worker/weight_subscriber.h"
#include "services/learner/weights/publisher.h"
#include "tools/bench/cpp/replay_load.h"
#include "tools/bench/cpp/spec.h"

namespace dreamweir::bench {
namespace {

struct Flags {
  std::vector<std::string> overrides;
  double steps_per_second = 16;
  int64_t weight_bytes = 2'000'000;
  double publish_every = 10;
  double seconds = 30;
  int hosts = 32;
  std::string address_file;
};

// On a clock that the machine's processes share.
int64_t Microseconds() { return absl::ToUnixMicros(absl::Now()); }

// A set's `env_steps` is when it was published.
absl::Status Publish(const Flags& flags, const std::stop_token& stop) {
  KeepFreedMemory();  // As a learner does.
  learner::Publisher publisher;
  DW_ASSIGN_OR_RETURN(const auto server,
                      rpc::Server::Start(absl::StrCat(rpc::kLoopback, ":0"), {&publisher}));
  DW_RETURN_IF_ERROR(WriteFileAtomically(flags.address_file, server.address()));
  const Arrays arrays = {{"weight", Array({DType::kUint8, {flags.weight_bytes}})}};
  do {
    publisher.Publish(v1::TOPIC_POLICY, {.arrays = arrays, .env_steps = Microseconds()});
  } while (SleepFor(absl::Seconds(flags.publish_every), stop));
  return absl::OkStatus();
}

class Swarm {
 public:
  Swarm(const Flags& flags, const v1::ExperimentSpec& spec, std::vector<Arrays> steps,
        const LocalShards& shards, const LocalServer& publisher)
      : flags_(flags),
        spec_(spec),
        steps_(std::move(steps)),
        shards_(shards),
        publisher_(publisher) {}

  absl::StatusOr<Json> Measure(const std::stop_token& stop) {
    const int actors = spec_.actors().count();
    std::vector<Receipts> receipts(actors);
    const Work work = [&](int thread, std::atomic<int64_t>& rows, const std::stop_token& ending) {
      return thread < actors ? Write(thread, rows, ending)
                             : Listen(thread - actors, receipts[thread - actors], ending);
    };
    Totals before;
    const absl::Time filled = SteadyNow() + absl::Seconds(flags_.seconds);
    const auto is_warm = [&] {
      before = Now();
      warm_ = joined_ == 2 * actors && SteadyNow() > filled;
      return warm_.load();
    };
    DW_ASSIGN_OR_RETURN(const double rate, MeasureRate(2 * actors, work, is_warm,
                                                       absl::Seconds(flags_.seconds), stop));
    const Totals after = Now();
    DW_ASSIGN_OR_RETURN(const v1::DescribeResponse table,
                        replay::DescribeTable(shards_.Connect(), "", stop));
    const double deliveries = std::max(1.0, after.deliveries - before.deliveries);
    return Json{
        {"actors", actors},
        {"asked_steps_per_second", actors * flags_.steps_per_second},
        {"inserted_steps_per_second", rate},
        {"acknowledged_steps", acknowledged_.load()},
        {"stored_steps", table.appended_rows()},
        {"shard_seconds_per_inserted_step",
         (after.shard_seconds - before.shard_seconds) / (after.rows - before.rows)},
        {"fewest_deliveries_to_one", std::ranges::min(receipts, {}, &Receipts::count).count},
        {"slowest_delivery_seconds",
         1e-6 * static_cast<double>(std::ranges::max(receipts, {}, &Receipts::slowest).slowest)},
        {"publisher_seconds_per_delivery",
         (after.publisher_seconds - before.publisher_seconds) / deliveries}};
  }

 private:
  struct Receipts {
    int64_t count = 0, slowest = 0;
  };
  struct Totals {
    double rows = 0, deliveries = 0, shard_seconds = 0, publisher_seconds = 0;
  };

  Totals Now() const {
    return {static_cast<double>(acknowledged_), static_cast<double>(deliveries_),
            shards_.CpuSeconds(), publisher_.process.CpuSeconds()};
  }

  absl::Status Write(int actor, std::atomic<int64_t>& count, const std::stop_token& stop) {
    const v1::ActorsSpec& actors = spec_.actors();
    const int64_t rows = int64_t{actors.envs()} * actors.chunk_length();
    const absl::Duration period =
        absl::Seconds(static_cast<double>(rows) / flags_.steps_per_second);
    replay::ReplayWriter writer(shards_.Connect(), "", int64_t{actor} * actors.envs());
    const absl::Time first = SteadyNow() + period * actor / actors.count();
    uint64_t t = MixBits(actor);
    for (absl::Time due = first; SleepFor(due - SteadyNow(), stop); due += period) {
      for (int i = 0; i < actors.chunk_length(); ++i) writer.Add(steps_[t++ % steps_.size()], {});
      DW_RETURN_IF_ERROR(writer.Flush({}));  // To its end, so that the counts can be compared.
      count += rows;
      acknowledged_ += rows;
      if (due == first) ++joined_;
    }
    return absl::OkStatus();
  }

  absl::Status Listen(int actor, Receipts& receipts, const std::stop_token& stop) {
    WeightSubscriber subscriber(
        {"the publisher", publisher_.address, kTimeout}, v1::TOPIC_POLICY,
        flags_.hosts == 0 ? "" : absl::StrCat("host ", actor % flags_.hosts));
    DW_RETURN_IF_ERROR(subscriber.Next(stop).status());
    ++joined_;
    while (true) {
      DW_ASSIGN_OR_RETURN(const Weights weights, subscriber.Next(stop));
      if (!warm_) continue;
      ++deliveries_;
      ++receipts.count;
      receipts.slowest = std::max(receipts.slowest, Microseconds() - weights.env_steps);
    }
  }

  const Flags& flags_;
  const v1::ExperimentSpec& spec_;
  const std::vector<Arrays> steps_;
  const LocalShards& shards_;
  const LocalServer& publisher_;
  std::atomic<int> joined_ = 0;  // Writers that have been answered, and subscribers with a set.
  std::atomic<int64_t> acknowledged_ = 0, deliveries_ = 0;
  std::atomic<bool> warm_ = false;
};

absl::Status Run(const Flags& flags, const std::stop_token& stop) {
  if (!flags.address_file.empty()) return Publish(flags, stop);
  DW_ASSIGN_OR_RETURN(
      const Subject subject,
      LoadSubject("", flags.overrides,
                  {"env={id: Catch-v0, kwargs: {size: 64}}", "agent.dreamer_v3.size=1m",
                   "learners={batch_size: 128, sequence_length: 8}",
                   "actors={count: 1000, envs: 4}", "replay={shards: 4, capacity: 3GiB}"}));
  const auto& [spec, spaces] = subject;
  DW_ASSIGN_OR_RETURN(std::vector<Arrays> steps, MakeSteps(spec, spaces, {}));
  LocalShards shards;
  DW_RETURN_IF_ERROR(shards.Start(spec.replay(), stop));
  const TemporaryDirectory directory;
  DW_ASSIGN_OR_RETURN(
      const LocalServer publisher,
      StartServer({SiblingProgram("swarm"), absl::StrCat("--weight-bytes=", flags.weight_bytes),
                   absl::StrCat("--publish-every=", flags.publish_every)},
                  directory / "publisher", stop));
  AllowManyConnections();  // Only now, so that the servers have to see to their own.
  DW_ASSIGN_OR_RETURN(Json report,
                      Swarm(flags, spec, std::move(steps), shards, publisher).Measure(stop));

  const double before = shards.CpuSeconds();
  const absl::Time start = SteadyNow();
  DW_ASSIGN_OR_RETURN(const double rate, MeasureRate(
                                             1, Reading(spec, shards), [] { return true; },
                                             absl::Seconds(flags.seconds / 6), stop));
  report["shard_seconds_per_sampled_step"] =
      (shards.CpuSeconds() - before) / absl::ToDoubleSeconds(SteadyNow() - start) / rate;
  report["shard_peak_resident_bytes"] = shards.PeakResidentBytes();
  report["publisher_peak_resident_bytes"] = PeakResidentBytes(publisher.process.pid());
  std::cout << FormatJson(report);
  return absl::OkStatus();
}

int Main(int argc, char** argv) {
  Flags flags;
  CLI::App app("Simulated actors against shards and a publisher of weights. Prints JSON.");
  app.footer("Example:\n  swarm actors.count=100 replay.shards=2 --seconds 10");
  app.option_defaults()->always_capture_default();
  app.add_option("overrides", flags.overrides, "Of 1,000 actors with 64x64 images, and 4 shards");
  app.add_option("--steps-per-second", flags.steps_per_second, "Of each actor")
      ->check(CLI::Range(0.1, 1e6));
  app.add_option("--weight-bytes", flags.weight_bytes)->check(CLI::Range(1, 1 << 30));
  app.add_option("--publish-every", flags.publish_every, "Seconds")
      ->check(CLI::Range(0.01, 3600.0));
  app.add_option("--seconds", flags.seconds, "To warm up, and again to measure")
      ->check(CLI::Range(0.1, 86'400.0));
  app.add_option("--hosts", flags.hosts, "Groups of actors that share a download; with 0, none do")
      ->check(CLI::Range(0, 1 << 20));
  app.add_option("--address-file", flags.address_file, "Be the publisher")->group("");
  CLI11_PARSE(app, argc, argv);
  InitLogging("swarm");
  return ReportOutcome(CatchExceptions([&] { return Run(flags, StopOnSignals()); }));
}

}  // namespace
}  // namespace dreamweir::bench

int main(int argc, char** argv) { return dreamweir::bench::Main(argc, argv); }
