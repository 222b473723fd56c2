#include "services/learner/rank.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "common/agents/runtime/warm_up.h"
#include "common/base/process.h"
#include "common/base/text.h"
#include "common/nn/core/device.h"
#include "common/nn/core/parameters.h"
#include "common/nn/kernels/dispatch.h"
#include "services/learner/batches/preload.h"
#include "services/learner/learner.h"
#include "services/learner/rendezvous.h"

namespace dreamweir::learner {
namespace {

int Threads(const Worker& worker, torch::Device device) {
  if (worker.spec().learners().has_threads()) return worker.spec().learners().threads();
  if (device.is_cuda()) return 1;  // More would only spin.
  if (const std::optional<int> cores = worker.cores()) return *cores;
  int left = AvailableCores();
  int ranks = 0;
  for (const config::LoopPlan& loop : config::LoopsOf(worker.experiment())) {
    left -= loop.spec.actors().count() * loop.spec.actors().threads();
    ranks += loop.spec.learners().count();
  }
  return std::max(1, left / ranks);
}

void WarmUpAndVerify(Worker& worker, const Spaces& spaces, agents::Updater& updater,
                     const nn::DeviceChoice& choice) {
  const v1::ExperimentSpec& spec = worker.spec();
  const absl::Status fast_paths = worker.WaitFor("its first update", [&] {
    return agents::WarmUpAndVerify(updater, spec, spaces,
                                   agents::FastPathsFor(spec, choice.device));
  });
  if (!fast_paths.ok()) {
    const bool is_plain = nn::fused::CurrentPath() == nn::fused::Path::kPlain;
    worker.Warn(absl::StrCat("TRAINING WITHOUT ", is_plain ? "FUSED KERNELS OR " : "",
                             "GRAPHS, which is several times slower: ", fast_paths.message()));
  }
  worker.ReportDevice(absl::StrCat(choice.description, "; ", agents::DescribePath(updater, spec)));
}

absl::StatusOr<BatchFeed::Source> FindSource(Worker& worker, const agents::Trainer& trainer,
                                             int64_t updates, Leader* leader) {
  const v1::LearnersSpec& spec = worker.spec().learners();
  DW_ASSIGN_OR_RETURN(auto shards, worker.Connect<v1::ReplayService>(v1::ROLE_REPLAY));
  BatchFeed::Source source{
      .sampler = {std::move(shards), worker.loop().table, WindowOf(trainer), worker.Seed("shards")},
      .sequences = spec.batch_size() / spec.count(),
      .limiter = leader == nullptr ? nullptr : &leader->limiter(),
      .lock_step = worker.spec().deterministic()};
  if (worker.spec().replay().online()) source.sampler.TakeNewOnesFirst();
  QueueBatchSplitter* const splitter = leader == nullptr ? nullptr : leader->splitter();
  if (splitter != nullptr && splitter->has_one_reader_and_shard()) {
    source.dequeue = std::bind_front(&QueueBatchSplitter::Dequeue, splitter);
  } else if (splitter != nullptr) {
    source.deal = std::bind_front(&QueueBatchSplitter::Await, splitter, worker.index());
  } else if (worker.spec().replay().selector() == "queue") {
    DW_ASSIGN_OR_RETURN(auto splitters, worker.Connect<v1::DealingService>(v1::ROLE_LEARNER));
    v1::DealRequest request;
    request.set_rank(worker.index());
    source.deal = [peer = std::move(splitters[0]), request](const std::stop_token& stop) {
      return peer.Call(&v1::DealingService::Stub::Deal, request, stop);
    };
  }
  if (const std::optional<int64_t> lag = trainer.max_weight_lag()) {
    source.stale_rows.emplace(
        *lag, trainer.lead_rows(), updates,
        worker.metrics().Counter("learner_stale_rows_total",
                                 "Rows dropped because their weights were too old."));
  }
  return source;
}

absl::Status Train(Worker& worker, nn::Collective& ranks, const nn::DeviceChoice& choice,
                   agents::TrainerMaker make_trainer, Watchdog& watchdog) {
  const config::LoopPlan& loop = worker.loop();
  DW_ASSIGN_OR_RETURN(const Spaces spaces,
                      WithEncoderWeights(worker.spaces(), worker.run(), ranks));
  const auto updater = agents::MakeUpdater(loop.spec, spaces, choice.device, ranks, make_trainer);
  const agents::Trainer& trainer = updater->trainer();
  spdlog::info("{} parameters; threads: {}", WithCommas(trainer.parameter_count()),
               at::get_num_threads());
  watchdog.Expect("the first update");
  if (loop.is_trained()) WarmUpAndVerify(worker, spaces, *updater, choice);

  std::unique_ptr<CheckpointKeeper> keeper;
  if (ranks.rank() == 0) {
    // A learner whose coordinator was killed may still be writing its last checkpoint.
    DW_ASSIGN_OR_RETURN(keeper, worker.WaitFor("the checkpoints' lock", [&] {
      return CheckpointKeeper::Take(CheckpointDirectoryOf(loop, worker.run()),
                                    worker.replaces() ? absl::Seconds(2) : worker.timeout(),
                                    worker.exit());
    }));
  }
  watchdog.Expect("restoring the checkpoint");
  worker.ExpectWritesOf(4 * nn::CountElements(trainer.state()));
  DW_ASSIGN_OR_RETURN(const ResumePoint start, Restore(loop, worker.run(), trainer, ranks));
  watchdog.Rest();

  std::unique_ptr<Leader> leader;
  std::jthread reloader;
  if (ranks.rank() == 0) {
    DW_ASSIGN_OR_RETURN(reloader, Preload(worker, trainer, start.resumed));
    DW_ASSIGN_OR_RETURN(leader, Leader::Make(worker, trainer, start, *keeper));
  }
  DW_ASSIGN_OR_RETURN(const rpc::Server server,
                      worker.Serve(leader ? leader->services() : std::vector<grpc::Service*>()));
  // The other ranks wait here, and not in a collective with its deadline, while the first preloads.
  DW_RETURN_IF_ERROR(worker.Connect<v1::PacingService>(v1::ROLE_LEARNER).status());
  DW_ASSIGN_OR_RETURN(BatchFeed::Source source,
                      FindSource(worker, trainer, start.updates, leader.get()));
  const auto feed =
      loop.is_trained() ? std::make_unique<BatchFeed>(std::move(source), choice.device) : nullptr;
  Learner learner({worker, ranks, *updater, feed.get(), leader.get(), watchdog}, start.updates);
  if (absl::Status status = CatchExceptions([&] { return learner.Run(); }); !status.ok()) {
    // This must precede the destruction of `feed`, whose thread may be waiting for a GPU that waits
    // for a lost rank.
    worker.SignOff(status);
    watchdog.Expect("leaving the other ranks");
    ranks.Abort();
    return status;
  }
  worker.AwaitExit();  // The evaluator may still need the last model.
  return absl::OkStatus();
}

}  // namespace

absl::Status RunRank(Worker& worker, agents::TrainerMaker make_trainer) {
  const v1::LearnersSpec& spec = worker.spec().learners();
  if (worker.index() == 0) DW_RETURN_IF_ERROR(worker.CheckSeesRun());
  DW_ASSIGN_OR_RETURN(
      const nn::DeviceChoice choice,
      nn::TakeDevice(worker.loop().Key("learners.device"),
                     worker.loop().is_trained() ? worker.Device(spec.device()) : "cpu",
                     worker.gpu()));
  nn::PrepareForCompute(Threads(worker, choice.device), spec.fused());
  // Collectives on a CPU end at their deadlines by themselves, and an update there may take any
  // time.
  Watchdog watchdog(
      choice.device.is_cuda() ? 2 * worker.timeout() + absl::Minutes(1) : absl::InfiniteDuration(),
      [&](const std::string& cause) {
        spdlog::critical("{}", cause);
        v1::Report report;
        report.set_error(cause);
        worker.Report(report);
      });
  DW_ASSIGN_OR_RETURN(const auto ranks,
                      worker.WaitFor("other ranks", [&] { return JoinRanks(worker, choice); }));
  const absl::Status status =
      CatchExceptions([&] { return Train(worker, *ranks, choice, make_trainer, watchdog); });
  // This must precede leaving the group, or the other ranks would report its loss first, and hide
  // the cause.
  worker.SignOff(status);
  watchdog.Expect("leaving the other ranks");
  return status;
}

}  // namespace dreamweir::learner
