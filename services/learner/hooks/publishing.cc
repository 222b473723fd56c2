#include "services/learner/hooks/publishing.h"

#include <algorithm>

#include "common/base/status.h"

namespace dreamweir::learner {

absl::Duration PublishingPeriod(const v1::ExperimentSpec& spec, int64_t policy_parameters) {
  // In lock-step, the clock must not decide which weights the actor has.
  if (spec.deterministic()) return absl::InfiniteDuration();
  const double least = spec.learners().publish_every_seconds();
  if (least == 0) return absl::ZeroDuration();
  constexpr double kParametersPerSecond = 50e6;
  return absl::Seconds(
      std::max(least, static_cast<double>(policy_parameters) / kParametersPerSecond));
}

PolicyPublisher::PolicyPublisher(HookContext& context, const config::LoopPlan& loop,
                                 int64_t parameters)
    : context_(context),
      pretrain_updates_(loop.pretrain_updates),
      period_(PublishingPeriod(loop.spec, parameters)) {}

absl::Status PolicyPublisher::Publish(const Progress& progress) {
  if (progress.updates == published_updates_) return absl::OkStatus();
  DW_RETURN_IF_ERROR(context_.Send(v1::TOPIC_POLICY, WeightSet::kPolicy, progress));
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
  DW_RETURN_IF_ERROR(context_.Send(v1::TOPIC_EVALUATION, WeightSet::kModel, progress));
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
