#include "services/learner/learner.h"

#include <spdlog/spdlog.h>

#include "common/nn/kernels/cuda/runtime.h"
#include "common/rl/importance.h"

namespace dreamweir::learner {
namespace {

// A rank with nothing to do waits this long between votes.
constexpr absl::Duration kPatience = absl::Milliseconds(50);
constexpr double kMillion = 1e6;

}  // namespace

absl::Status Learner::Run() {
  Leader* const leader = parts_.leader;
  for (Vote vote = Agree(OwnVote()); !vote.finish; vote = Agree(OwnVote())) {
    parts_.watchdog.Expect("an update or a collective");
    if (!vote.wait) Update(vote.budget_spent / kMillion);
    if (vote.checkpoint) {
      DW_RETURN_IF_ERROR(CheckRanksAreEqual());
      if (leader != nullptr) failure_.Update(leader->BeginCheckpoint());
    }
    if (leader != nullptr) failure_.Update(leader->RunHooks());
  }
  DW_RETURN_IF_ERROR(CheckRanksAreEqual());
  parts_.watchdog.Rest();  // A large checkpoint may take long.
  if (leader != nullptr) failure_.Update(leader->Finish());
  return failure_;
}

Learner::Vote Learner::OwnVote() {
  Leader* const leader = parts_.leader;
  if (!failure_.ok() || parts_.worker.finish().stop_requested() ||
      (leader != nullptr && !leader->ReachedLimit().empty())) {
    return {.finish = true};
  }
  const absl::StatusOr<bool> ready = CanUpdate();
  if (!absl::IsCancelled(ready.status())) failure_ = ready.status();
  return {
      .wait = !ready.value_or(false),
      .checkpoint = leader != nullptr && leader->CheckpointIsDue(),
      .budget_spent = leader == nullptr ? 0 : static_cast<int>(leader->BudgetSpent() * kMillion)};
}

absl::StatusOr<bool> Learner::CanUpdate() {
  Worker& worker = parts_.worker;
  if (parts_.feed == nullptr) {
    worker.WaitFor("the end of the run", [&] { SleepFor(4 * kPatience, worker.finish()); });
    return false;
  }
  if (worker.spec().deterministic()) return TakeTurn();
  DW_ASSIGN_OR_RETURN(const BatchFeed::Supply supply, AwaitBatch());
  const bool has_batch = supply == BatchFeed::Supply::kReady;
  if (parts_.leader == nullptr) return has_batch;

  RateLimiter& limiter = parts_.leader->limiter();
  return has_batch && worker.WaitFor("actors", [&] { return limiter.AwaitTurn(kPatience); });
}

absl::StatusOr<BatchFeed::Supply> Learner::AwaitBatch() {
  Worker& worker = parts_.worker;
  return worker.WaitFor("replay", [&] { return parts_.feed->Await(kPatience, worker.exit()); });
}

absl::StatusOr<bool> Learner::TakeTurn() {
  Worker& worker = parts_.worker;
  Leader& leader = *parts_.leader;
  RateLimiter& limiter = leader.limiter();
  if (!worker.WaitFor("actors", [&] { return limiter.AwaitActor(kPatience); })) return false;
  DW_RETURN_IF_ERROR(leader.RunHooks());
  if (!leader.IsEvaluated()) {
    worker.WaitFor("the evaluator", [&] { SleepFor(kPatience / 5, worker.finish()); });
    return false;
  }
  if (limiter.AwaitTurn(absl::ZeroDuration())) {
    DW_ASSIGN_OR_RETURN(const BatchFeed::Supply supply, AwaitBatch());
    if (supply != BatchFeed::Supply::kStarved) return supply == BatchFeed::Supply::kReady;
  }
  DW_RETURN_IF_ERROR(leader.ReleaseActor());
  return false;
}

Learner::Vote Learner::Agree(Vote own) {
  if (parts_.ranks.size() == 1) return own;
  const Tensor counts = torch::tensor(
      {int{own.wait}, int{own.checkpoint}, int{own.finish}, own.budget_spent}, torch::kInt32);
  parts_.worker.WaitFor("other ranks", [&] { parts_.ranks.AllReduce(counts); });
  const int* count = counts.const_data_ptr<int>();
  return {.wait = count[0] > 0,
          .checkpoint = count[1] > 0,
          .finish = count[2] > 0,
          .budget_spent = count[3]};
}

void Learner::Update(double budget_spent) {
  parts_.updater.SetBudgetSpent(budget_spent);
  const v1::ExperimentSpec& spec = parts_.worker.spec();
  const torch::Device device = parts_.updater.device();
  const int64_t sequences = spec.learners().batch_size() / parts_.ranks.size();
  const nn::SeededNoise noise(DeriveSeed(spec.seed(), "update", updates_++),
                              parts_.ranks.rank() * sequences, sequences, device);
  BatchFeed::Item item = parts_.feed->Take();
  if (spec.replay().selector() == "prioritized") {
    item.batch.importance =
        rl::ImportanceWeights(item.probabilities, spec.replay().importance_exponent(), parts_.ranks)
            .to(device, /*non_blocking=*/true);
  }
  row_age_.Set(static_cast<double>(updates_ - 1) - item.weight_version);
  agents::Trainer::Result result;
  stopwatch_.Time(device, [&] { result = parts_.updater.Update(item.batch, noise); });
  parts_.feed->WriteBack(std::move(item.keys), result);
  if (item.stale_share) result.metrics["stale_share"] = torch::tensor(*item.stale_share);
  if (parts_.leader != nullptr) parts_.leader->CountUpdate(result.metrics);

  for (const double seconds : stopwatch_.Take()) update_seconds_.Observe(seconds);
  all_reduce_seconds_.Increment(parts_.ranks.TakeSecondsWaited());
  if (device.is_cuda()) gpu_memory_.Set(static_cast<double>(nn::gpu::HeldBytes(device)));
}

absl::Status Learner::CheckRanksAreEqual() {
  if (parts_.ranks.size() == 1) return absl::OkStatus();
  const int64_t checksum = Checksum(nn::ToArrays(parts_.updater.trainer().state()));
  spdlog::info("state checksum {:08x} after {} updates", checksum, updates_);
  if (parts_.ranks.AllGather(torch::tensor(checksum)).eq(checksum).all().item<bool>()) {
    return absl::OkStatus();
  }
  return absl::InternalError(
      absl::StrCat("the ranks' parameters differ after ", updates_, " updates"));
}

}  // namespace dreamweir::learner
