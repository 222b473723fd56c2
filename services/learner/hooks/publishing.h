#pragma once

#include "common/base/waiting.h"
#include "common/config/loop_plan.h"
#include "services/learner/hooks/hook.h"

namespace dreamweir::learner {

// Returns learners.publish_every_seconds, or longer for a large policy unless that is 0.
absl::Duration PublishingPeriod(const v1::ExperimentSpec& spec, int64_t policy_parameters);

// Sends the acting weights to the actors, at most once in a PublishingPeriod(). A dream's
// model is held back until it is pretrained, or its training is over.
class PolicyPublisher final : public Hook {
 public:
  // `context` must outlive it.
  PolicyPublisher(HookContext& context, const config::LoopPlan& loop, int64_t parameters = 0);

  // Publishes at once, unless the actors have these weights already.
  absl::Status Publish(const Progress& progress);

  absl::Status OnStart(const Progress& progress) override;
  absl::Status AfterUpdate(const Progress& progress) override;
  absl::Status OnFinish(const Progress& progress) override;

 private:
  HookContext& context_;
  const int64_t pretrain_updates_;
  Every period_;
  int64_t published_updates_ = -1;
  prometheus::Gauge& version_ = context_.metrics().Gauge(
      "learner_weight_version", "The updates behind the weights that it last sent to actors.");
};

// Sends all networks to the evaluator: at the start, whenever an evaluation is due, and at the end.
class EvaluationPublisher final : public Hook {
 public:
  // `context` must outlive it.
  EvaluationPublisher(HookContext& context, const config::LoopPlan& loop)
      : context_(context),
        every_env_steps_(loop.spec.evaluation().every_env_steps()),
        every_updates_(loop.evaluate_every_updates) {}

  int64_t published_updates() const { return published_updates_; }

  absl::Status OnStart(const Progress& progress) override;
  absl::Status AfterUpdate(const Progress& progress) override;
  absl::Status OnFinish(const Progress& progress) override;

 private:
  // Returns a number that grows whenever an evaluation becomes due.
  int64_t PeriodOf(const Progress& progress) const;
  absl::Status Publish(const Progress& progress);

  HookContext& context_;
  const int64_t every_env_steps_;
  const int64_t every_updates_;
  int64_t period_ = 0;
  int64_t published_updates_ = -1;
};

}  // namespace dreamweir::learner
