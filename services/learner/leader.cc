#include "services/learner/leader.h"

#include "common/nn/core/device.h"
#include "common/nn/core/parameters.h"
#include "common/nn/core/snapshot.h"
#include "services/learner/batches/batch_feed.h"
#include "services/learner/hooks/divergence_guards.h"
#include "services/learner/hooks/dream_video.h"
#include "services/learner/hooks/dream_video_writer.h"
#include "services/learner/hooks/reporter.h"
#include "services/learner/stop_conditions.h"

namespace dreamweir::learner {
namespace {

class WorkerHookContext final : public HookContext {
 public:
  WorkerHookContext(Worker& worker, const agents::Trainer& trainer, Publisher& publisher)
      : worker_(worker), trainer_(trainer), publisher_(publisher) {}

  Arrays CopyWeights(WeightSet set) const override { return nn::ToArrays(TensorsOf(set)); }
  void Publish(v1::Topic topic, Weights weights) override {
    publisher_.Publish(topic, std::move(weights));
  }
  // From a GPU, the weights leave while it goes on training.
  absl::Status Send(v1::Topic topic, WeightSet set, const Progress& progress) override {
    if (copier_ == nullptr) return HookContext::Send(topic, set, progress);
    // The evaluator saves what it gets. Actors get matrices as the learner's products see them.
    const bool rounds = set == WeightSet::kPolicy && uses_bfloat16_;
    publisher_.PublishLater(topic,
                            [device = device_, copier = copier_, weights = Labelled(progress),
                             snapshot = nn::SnapshotOnDevice(
                                 TensorsOf(set), rounds)]() mutable -> absl::StatusOr<Weights> {
                              // A new thread is on GPU 0, where it would take memory for a context.
                              c10::impl::VirtualGuardImpl(device.type()).setDevice(device);
                              weights.arrays = copier->Download(snapshot);
                              DW_RETURN_IF_ERROR(CheckFinite(weights));
                              return std::move(weights);
                            });
    return absl::OkStatus();
  }
  void Report(const v1::Report& report) override { worker_.Report(report); }
  void Warn(const std::string& warning) override {
    if (!worker_.exit().stop_requested()) worker_.Warn(warning);
  }
  absl::Duration ExpectWritesOf(int64_t bytes) override { return worker_.ExpectWritesOf(bytes); }
  telemetry::Metrics& metrics() override { return worker_.metrics(); }

 private:
  const Tensors& TensorsOf(WeightSet set) const {
    if (set == WeightSet::kPolicy) return trainer_.policy_weights();
    return set == WeightSet::kModel ? trainer_.model_weights() : trainer_.state();
  }

  Worker& worker_;
  const agents::Trainer& trainer_;
  Publisher& publisher_;
  const torch::Device device_ =
      trainer_.state().empty() ? torch::kCPU : trainer_.state().begin()->second.device();
  const bool uses_bfloat16_ = nn::UsesBfloat16(worker_.spec().learners().precision(), device_);
  // There is only one, because LibTorch has few streams and would soon hand out the training's.
  const std::shared_ptr<const nn::AsyncCopier> copier_ =
      device_.is_cuda() ? std::make_shared<nn::AsyncCopier>(device_) : nullptr;
};

bool StepsInDream(const config::LoopPlan& loop) {
  return loop.step_source == config::StepSource::kDream;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Leader>> Leader::Make(Worker& worker, const agents::Trainer& trainer,
                                                     const ResumePoint& start,
                                                     const CheckpointKeeper& keeper) {
  const config::LoopPlan& loop = worker.loop();
  DW_ASSIGN_OR_RETURN(replay::Shards shards, worker.Connect<v1::ReplayService>(v1::ROLE_REPLAY));
  DW_ASSIGN_OR_RETURN(const v1::DescribeResponse stored,
                      replay::DescribeTable(shards, loop.table, worker.exit()));
  std::unique_ptr<Leader> leader(new Leader(worker, trainer, start, stored.rows()));
  DW_RETURN_IF_ERROR(leader->ConnectLoops(trainer, start));
  if (loop.spec.replay().selector() == "queue") {
    const v1::LearnersSpec& learners = loop.spec.learners();
    v1::ReserveRequest share;
    share.set_table(loop.table);
    *share.mutable_window() = WindowOf(trainer);
    share.set_count(learners.batch_size() / learners.count());
    leader->splitter_.emplace(std::move(shards), share, learners.count(), leader->limiter_,
                              worker.exit());
  }
  leader->AddHooks(trainer, keeper, start.resumed);
  for (const auto& hook : leader->hooks_) DW_RETURN_IF_ERROR(hook->OnStart(leader->progress()));
  return leader;
}

Leader::Leader(Worker& worker, const agents::Trainer& trainer, const ResumePoint& start,
               int64_t stored_rows)
    : worker_(worker),
      updates_(start.updates),
      limiter_(loop_, {.steps = StepsInDream(loop_) ? start.dream_steps : start.env_steps,
                       .stored_rows = stored_rows,
                       .free_updates = loop_.pretrain_updates - start.updates}),
      context_(std::make_unique<WorkerHookContext>(worker, trainer, publisher_)) {}

absl::Status Leader::ConnectLoops(const agents::Trainer& trainer, const ResumePoint& start) {
  if (loop_.leads_dream) {
    const v1::ActorsSpec& actors = loop_.spec.actors();
    limiter_.LeadDream(*loop_.leads_dream,
                       trainer.rows_per_sequence() * actors.count() * actors.envs(),
                       start.updates - loop_.pretrain_updates);
  }
  if (loop_.follows_real_loop) {
    DW_ASSIGN_OR_RETURN(auto model_learners, worker_.Connect<v1::PacingService>(
                                                 v1::ROLE_LEARNER, config::Group::kDream));
    ratio_sync_.emplace(std::move(model_learners[0]), limiter_, loop_.follows_real_loop->ratio,
                        start.env_steps);
  }
  return absl::OkStatus();
}

template <typename Made, typename... Arguments>
Made* Leader::AddHook(Arguments&&... arguments) {
  auto hook = std::make_unique<Made>(std::forward<Arguments>(arguments)...);
  Made* const added = hook.get();
  hooks_.push_back(std::move(hook));
  return added;
}

// At the end, the evaluator and the coordinator must hear only of a model that is checkpointed.
void Leader::AddHooks(const agents::Trainer& trainer, const CheckpointKeeper& keeper,
                      bool resumed) {
  const v1::CheckpointSpec& spec = loop_.spec.checkpoint();
  AddHook<MostlySkippedGuard>();
  checkpointer_ = AddHook<Checkpointer>(
      *context_,
      [&keeper, &spec](const Weights& state) { return keeper.Write(state, spec.keep()); },
      loop_.checkpoints_periodically ? absl::Seconds(spec.every_seconds())
                                     : absl::InfiniteDuration(),
      resumed);
  if (loop_.has_weight_subscribers)
    policy_publisher_ =
        AddHook<PolicyPublisher>(*context_, loop_, nn::CountElements(trainer.policy_weights()));
  if (loop_.is_evaluated) evaluation_publisher_ = AddHook<EvaluationPublisher>(*context_, loop_);
  if (loop_.video_every_updates > 0)
    AddHook<DreamVideoWriter>(*context_, loop_, std::bind_front(FilmDream, std::ref(worker_)));
  AddHook<Reporter>(*context_, loop_);
  AddHook<SkippedInARowGuard>();
}

std::vector<grpc::Service*> Leader::services() {
  if (splitter_) return {&limiter_, &publisher_, &*splitter_};
  return {&limiter_, &publisher_};
}

Progress Leader::progress() const {
  const int64_t steps = limiter_.steps();
  if (!StepsInDream(loop_)) return {.updates = updates_, .steps = steps, .env_steps = steps};
  return {.updates = updates_,
          .steps = steps,
          .env_steps = ratio_sync_ ? ratio_sync_->env_steps() : 0,
          .dream_steps = steps};
}

const std::string& Leader::ReachedLimit() {
  if (reached_limit_.empty()) {
    const bool steps_are_spent = limiter_.Exhausted();  // First, so that progress() has them all.
    reached_limit_ = learner::ReachedLimit(loop_, progress(), steps_are_spent);
  }
  return reached_limit_;
}

double Leader::BudgetSpent() const { return learner::BudgetSpent(loop_, progress()); }

void Leader::CountUpdate(const Tensors& metrics) {
  ++updates_;
  ++summed_updates_;
  limiter_.CountUpdate();
  for (const auto& [name, value] : metrics) {
    Tensor& sum = metric_sums_[name];
    sum = sum.defined() ? sum + value : value;
  }
}

UpdateStats Leader::TakeStats() {
  UpdateStats stats{.updates = summed_updates_};
  for (const auto& [name, tensor] : metric_sums_) {
    nn::AwaitRanks(tensor.device());
    const auto sum = tensor.item<double>();
    stats.means[name] = sum / static_cast<double>(stats.updates);
    if (name == "skipped") stats.skipped = std::llround(sum);
  }
  metric_sums_.clear();
  summed_updates_ = 0;
  return stats;
}

absl::Status Leader::RunHooks() {
  DW_RETURN_IF_ERROR(publisher_.status());
  if (ratio_sync_) DW_RETURN_IF_ERROR(ratio_sync_->status());
  if (const v1::Roster roster = worker_.roster(); roster.version() != 0)
    limiter_.SetActors(StepsInDream(loop_) ? roster.dream_actors() : roster.actors());
  Progress now = progress();
  if (stats_period_.Due()) now.stats = TakeStats();
  for (const auto& hook : hooks_) DW_RETURN_IF_ERROR(hook->AfterUpdate(now));
  return absl::OkStatus();
}

absl::Status Leader::Finish() {
  const std::string& limit = ReachedLimit();
  Progress last = progress();
  last.stats = TakeStats();
  last.stop_reason = limit.empty() ? "requested" : limit;
  for (const auto& hook : hooks_) {
    last.is_exiting = worker_.exit().stop_requested();
    DW_RETURN_IF_ERROR(hook->OnFinish(last));
  }
  publisher_.AwaitFetches(worker_.exit());
  return publisher_.status();
}

bool Leader::IsEvaluated() const {
  return evaluation_publisher_ == nullptr ||
         worker_.roster().evaluated_updates() == evaluation_publisher_->published_updates();
}

absl::Status Leader::ReleaseActor() {
  DW_RETURN_IF_ERROR(policy_publisher_->Publish(progress()));
  limiter_.Release(updates_);
  return absl::OkStatus();
}

}  // namespace dreamweir::learner
