#include "services/learner/hooks/publishing.h"

#include "common/base/status.h"

namespace dreamweir::learner {

// In lock-step, the clock must not decide which weights the actor has.
PolicyPublisher::PolicyPublisher(HookContext& context, const config::LoopPlan& loop)
    : context_(context),
      pretrain_updates_(loop.pretrain_updates),
      period_(loop.spec.deterministic()
                  ? absl::InfiniteDuration()
                  : absl::Seconds(loop.spec.learners().publish_every_seconds())) {}

absl::Status PolicyPublisher::Publish(const Progress& progress) {
  if (progress.updates == published_updates_) return absl::OkStatus();
  DW_ASSIGN_OR_RETURN(Weights weights, context_.Snapshot(WeightSet::kPolicy, progress));
  context_.Publish(v1::TOPIC_POLICY, std::move(weights));
  published_updates_ = progress.updates;
  version_.Set(static_cast<double>(progress.updates));
  return absl::OkStatus();
}

absl::Status PolicyPublisher::OnStart(const Progress& progress) {
  return progress.updates < pretrain_updates_ ? absl::OkStatus() : Publish(progress);
}

absl::Status PolicyPublisher::AfterUpdate(const Progress& progress) {
  if (progress.updates < pretrain_updates_ || progress.updates == published_updates_)
    return absl::OkStatus();
  return period_.Due() ? Publish(progress) : absl::OkStatus();
}

absl::Status PolicyPublisher::OnFinish(const Progress& progress) {
  return progress.is_exiting ? absl::OkStatus() : Publish(progress);
}

int64_t EvaluationPublisher::PeriodOf(const Progress& progress) const {
  const int64_t by_updates = every_updates_ > 0 ? progress.updates / every_updates_ : 0;
  return progress.env_steps / every_env_steps_ + by_updates;
}

absl::Status EvaluationPublisher::Publish(const Progress& progress) {
  if (progress.updates == published_updates_) return absl::OkStatus();
  DW_ASSIGN_OR_RETURN(Weights weights, context_.Snapshot(WeightSet::kModel, progress));
  context_.Publish(v1::TOPIC_EVALUATION, std::move(weights));
  published_updates_ = progress.updates;
  return absl::OkStatus();
}

absl::Status EvaluationPublisher::OnStart(const Progress& progress) {
  period_ = PeriodOf(progress);
  return Publish(progress);
}

absl::Status EvaluationPublisher::AfterUpdate(const Progress& progress) {
  const int64_t earlier_period = period_;
  period_ = PeriodOf(progress);
  return period_ > earlier_period ? Publish(progress) : absl::OkStatus();
}

absl::Status EvaluationPublisher::OnFinish(const Progress& progress) {
  return progress.is_exiting ? absl::OkStatus() : Publish(progress);
}

}  // namespace dreamweir::learner
