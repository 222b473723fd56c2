// One learner rank.
#include <spdlog/spdlog.h>

#include <algorithm>

#include "common/agents/registry.h"
#include "common/base/process.h"
#include "common/base/text.h"
#include "common/data/checkpoints.h"
#include "common/envs/registry.h"
#include "common/nn/device.h"
#include "services/learner/learner.h"
#include "services/learner/rendezvous.h"

namespace dreamweir::learner {
namespace {

int Threads(const v1::ExperimentSpec& spec) {
  if (spec.learners().has_threads()) return spec.learners().threads();
  const int left = AvailableCores() - spec.actors().count() * spec.actors().threads();
  return std::max(1, left / spec.learners().count());
}

// A learner whose coordinator was killed may still be writing its last checkpoint.
absl::StatusOr<Descriptor> LockCheckpoints(const clients::Worker& worker) {
  const absl::Time deadline = SteadyNow() + worker.timeout();
  while (true) {
    absl::StatusOr<Descriptor> lock = LockDirectory(worker.run().checkpoint(0).parent_path());
    if (!absl::IsFailedPrecondition(lock.status()) || SteadyNow() > deadline) return lock;
    if (!SleepFor(absl::Milliseconds(100), worker.exit()))
      return absl::CancelledError("interrupted");
  }
}

// The first rank reads the newest checkpoint, if there is one, and the others copy its state. The
// result holds only the counters.
absl::StatusOr<Weights> Restore(const RunDirectory& run, const agents::Trainer& trainer,
                                nn::Collective& ranks) {
  const Tensor counters = torch::zeros(2, torch::kInt64);
  if (ranks.rank() == 0) {
    DW_ASSIGN_OR_RETURN(const std::optional<Weights> saved, ReadNewestCheckpoint(run));
    if (saved) {
      DW_RETURN_IF_ERROR(Annotate(nn::Load(saved->arrays, trainer.state()), "the checkpoint"));
      counters.copy_(torch::tensor({saved->updates, saved->env_steps}));
      spdlog::info("resuming at {} steps and {} updates", saved->env_steps, saved->updates);
    }
  }
  ranks.CopyFromFirstRank(counters);
  for (const auto& [name, tensor] : trainer.state()) ranks.CopyFromFirstRank(tensor);
  return Weights{.updates = counters[0].item<int64_t>(), .env_steps = counters[1].item<int64_t>()};
}

absl::Status Train(clients::Worker& worker, nn::Collective& ranks) {
  const v1::ExperimentSpec& spec = worker.spec();
  DW_ASSIGN_OR_RETURN(const torch::Device device,
                      nn::ChooseDevice(spec.learners().device(), ranks.rank()));
  DW_ASSIGN_OR_RETURN(const Spaces spaces, envs::SpacesOf(spec.env()));
  const std::unique_ptr<agents::Trainer> trainer = agents::MakeTrainer(spec, spaces, device, ranks);
  spdlog::info("{} parameters on {}; threads: {}", WithCommas(trainer->parameter_count()),
               device.str(), Threads(spec));
  Descriptor lock;
  if (ranks.rank() == 0) {
    DW_ASSIGN_OR_RETURN(
        lock, worker.WaitFor("an earlier learner", [&] { return LockCheckpoints(worker); }));
  }
  DW_ASSIGN_OR_RETURN(const Weights start, Restore(worker.run(), *trainer, ranks));

  DW_ASSIGN_OR_RETURN(auto shards, worker.Connect<v1::ReplayService>(v1::ROLE_REPLAY));
  BatchFeed feed({std::move(shards), clients::kRealTable, worker.Seed("shards")},
                 spec.learners().batch_size() / ranks.size(),
                 static_cast<int>(trainer->rows_per_sequence()), device);
  const auto leader =
      ranks.rank() == 0 ? std::make_unique<Leader>(worker, *trainer, start.updates, start.env_steps)
                        : nullptr;
  DW_ASSIGN_OR_RETURN(const rpc::Server server,
                      worker.Serve(leader ? leader->services() : std::vector<grpc::Service*>()));
  DW_RETURN_IF_ERROR(
      Learner({worker, ranks, *trainer, feed, leader.get(), device}, start.updates).Run());
  worker.AwaitExit();  // The evaluator may still need the last model.
  return absl::OkStatus();
}

absl::Status Run(clients::Worker& worker) {
  nn::PrepareForCompute(Threads(worker.spec()), worker.spec().learners().fused());
  DW_ASSIGN_OR_RETURN(const auto ranks,
                      worker.WaitFor("other ranks", [&] { return JoinRanks(worker); }));
  const absl::Status status = CatchExceptions([&] { return Train(worker, *ranks); });
  // While the group stands, or the other ranks would report its loss first, and hide the cause.
  worker.SignOff(status);
  return status;
}

}  // namespace
}  // namespace dreamweir::learner

int main(int argc, char** argv) {
  return dreamweir::clients::Worker::Main(argc, argv, dreamweir::v1::ROLE_LEARNER,
                                          dreamweir::learner::Run);
}
