#include <cmath>
#include <future>

#include "services/learner/hooks/checkpointer.h"
#include "services/learner/hooks/divergence_guards.h"
#include "services/learner/hooks/dream_video_writer.h"
#include "services/learner/hooks/publishing.h"
#include "services/learner/hooks/reporter.h"
#include "tests/support/basics.h"

namespace dreamweir::test {
namespace {

using learner::Progress;
using learner::WeightSet;

// Stands for a learner with one weight, and remembers what its hooks did.
class FakeLearner final : public learner::HookContext {
 public:
  Arrays CopyWeights(WeightSet set) const override {
    Array array({DType::kFloat32, {1}});
    array.values<float>()[0] = weight;
    constexpr const char* kNames[] = {"policy", "model", "state"};
    return {{kNames[static_cast<int>(set)], array}};
  }
  void Publish(v1::Topic topic, Weights weights) override {
    published[topic].push_back(absl::StrCat(weights.arrays.begin()->first, "@", weights.updates));
  }
  void Report(const v1::Report& report) override { reports.push_back(report); }
  void Warn(const std::string& warning) override { warnings.push_back(warning); }
  absl::Duration ExpectWritesOf(int64_t /*bytes*/) override { return time_to_write; }
  telemetry::Metrics& metrics() override { return metrics_; }
  double Count(const std::string& name) { return metrics_.Counter(name, "").Value(); }

  float weight = 1;
  absl::Duration time_to_write = absl::InfiniteDuration();
  std::map<v1::Topic, std::vector<std::string>> published;
  std::vector<v1::Report> reports;
  std::vector<std::string> warnings;

 private:
  telemetry::Metrics metrics_;
};

TEST(PublishingPeriodTest, GrowsWithThePolicyUnlessEveryUpdateIsWanted) {
  const auto seconds = [](const std::string& setting, int64_t parameters) {
    return absl::ToDoubleSeconds(learner::PublishingPeriod(TinySpec({setting}), parameters));
  };
  EXPECT_EQ(seconds("learners.publish_every_seconds=0.25", 7'000'000), 0.25);
  EXPECT_EQ(seconds("learners.publish_every_seconds=0.25", 100'000'000), 2);
  EXPECT_EQ(seconds("learners.publish_every_seconds=0", 100'000'000), 0);
}

class HooksTest : public ::testing::Test {
 protected:
  // Calls the checkpointer until its write has ended, and returns what it made of that.
  static absl::Status AwaitWrite(learner::Checkpointer& checkpointer) {
    absl::Status status;
    while (status.ok() && !checkpointer.IsDue()) status = checkpointer.AfterUpdate({});
    return status;
  }

  FakeLearner learner_;
  config::LoopPlan loop_ = config::RealLoop(TinySpec({"learners.publish_every_seconds=0"}));
};

TEST_F(HooksTest, OnlyTheFirstCheckpointOrALostLockFailsTheRun) {
  const auto outcome = [&](bool resumed, const absl::Status& written) {
    learner::Checkpointer checkpointer(
        learner_, [&](const Weights&) { return written; }, absl::ZeroDuration(), resumed);
    Must(checkpointer.OnStart({}));
    return AwaitWrite(checkpointer);
  };
  const absl::Status full = absl::ResourceExhaustedError("the disk is full");
  EXPECT_EQ(outcome(/*resumed=*/false, full), full);
  EXPECT_TRUE(absl::IsAborted(outcome(/*resumed=*/true, absl::AbortedError("taken over"))));
  EXPECT_THAT(learner_.warnings, IsEmpty());
  EXPECT_EQ(outcome(/*resumed=*/true, full), absl::OkStatus());
  EXPECT_THAT(learner_.warnings, ElementsAre(HasSubstr("the disk is full")));
  EXPECT_EQ(learner_.Count("learner_failed_checkpoints_total"), 1);
}

TEST_F(HooksTest, ABlockedWriteIsToldOnceAndTheLastCheckpointWaitsForIt) {
  std::promise<void> unblock;
  const std::shared_future<void> unblocked = unblock.get_future();
  std::vector<int64_t> written;
  learner_.time_to_write = absl::ZeroDuration();
  learner::Checkpointer checkpointer(
      learner_,
      [&](const Weights& state) {
        unblocked.wait();
        written.push_back(state.updates);
        return absl::OkStatus();
      },
      absl::ZeroDuration(), /*resumed=*/false);
  Must(checkpointer.OnStart({.updates = 3}));
  for (const int updates : {4, 5}) Must(checkpointer.AfterUpdate({.updates = updates}));
  EXPECT_FALSE(checkpointer.IsDue());
  EXPECT_THAT(learner_.warnings, ElementsAre(HasSubstr("is blocked")));
  unblock.set_value();
  Must(checkpointer.OnFinish({.updates = 5}));
  EXPECT_THAT(written, ElementsAre(3, 5));
}

TEST_F(HooksTest, WeightsThatAreNotFiniteAreNeitherSavedNorPublished) {
  learner_.weight = NAN;
  bool was_written = false;
  const auto write = [&](const Weights&) {
    was_written = true;
    return absl::OkStatus();
  };
  const auto has_diverged = FailsWith(absl::StatusCode::kOutOfRange, "not finite after 4 updates");
  EXPECT_THAT(learner::Checkpointer(learner_, write, {}, true).OnFinish({.updates = 4}),
              has_diverged);
  EXPECT_THAT(learner::PolicyPublisher(learner_, loop_).OnStart({.updates = 4}), has_diverged);
  EXPECT_FALSE(was_written);
  EXPECT_THAT(learner_.published, IsEmpty());
}

TEST_F(HooksTest, ActorsGetEachVersionOnceAndAModelOnlyAfterItsPretraining) {
  loop_.pretrain_updates = 2;
  learner::PolicyPublisher publisher(learner_, loop_);
  Must(publisher.OnStart({}));
  for (const int updates : {1, 2, 2, 3}) Must(publisher.AfterUpdate({.updates = updates}));
  EXPECT_THAT(learner_.published[v1::TOPIC_POLICY], ElementsAre("policy@2", "policy@3"));

  learner_.published.clear();
  Must(learner::PolicyPublisher(learner_, loop_).OnFinish({.updates = 1}));
  EXPECT_THAT(learner_.published[v1::TOPIC_POLICY], ElementsAre("policy@1"));
}

TEST_F(HooksTest, InLockStepTheClockPublishesNothing) {
  loop_.spec.set_deterministic(true);
  learner::PolicyPublisher publisher(learner_, loop_);
  Must(publisher.AfterUpdate({.updates = 1}));
  Must(publisher.Publish({.updates = 2}));
  EXPECT_THAT(learner_.published[v1::TOPIC_POLICY], ElementsAre("policy@2"));
}

TEST_F(HooksTest, TheEvaluatorGetsTheFirstModelOneForEachPeriodAndTheLast) {
  learner::EvaluationPublisher publisher(learner_, loop_);  // Its period is 500 steps.
  Must(publisher.OnStart({.env_steps = 600}));
  for (int updates = 1; updates <= 5; ++updates)
    Must(publisher.AfterUpdate({.updates = updates, .env_steps = 600 + 150 * updates}));
  Must(publisher.OnFinish({.updates = 6, .is_exiting = true}));
  Must(publisher.OnFinish({.updates = 7}));
  EXPECT_THAT(learner_.published[v1::TOPIC_EVALUATION],
              ElementsAre("model@0", "model@3", "model@7"));
}

TEST_F(HooksTest, FiftySkippedUpdatesFailTheRunOnlyInARow) {
  learner::SkippedInARowGuard guard;
  Must(guard.AfterUpdate({.stats = {.updates = 49, .skipped = 49}}));
  Must(guard.AfterUpdate({.stats = {.updates = 10, .skipped = 9}}));
  Must(guard.AfterUpdate({.stats = {.updates = 49, .skipped = 49}}));
  Must(guard.AfterUpdate({}));
  EXPECT_THAT(guard.OnFinish({.stats = {.updates = 1, .skipped = 1}}),
              FailsWith(absl::StatusCode::kOutOfRange, "50 updates in a row"));
}

TEST_F(HooksTest, ARunThatSkippedMostOfItsUpdatesFailsAtItsEnd) {
  const auto outcome = [](int skipped_at_the_end) {
    learner::MostlySkippedGuard guard;
    Must(guard.AfterUpdate({.stats = {.updates = 4, .skipped = 4}}));
    return guard.OnFinish({.stats = {.updates = 6, .skipped = skipped_at_the_end}});
  };
  EXPECT_EQ(outcome(1), absl::OkStatus());
  EXPECT_THAT(outcome(2), FailsWith(absl::StatusCode::kOutOfRange, "6 of 10 updates"));
}

TEST_F(HooksTest, AReportHasTheLoopsOwnCountersAndPrefix) {
  loop_.trainee = config::Trainee::kModel;
  loop_.metric_prefix = "dream/";
  loop_.counts_run_updates = false;
  learner::Reporter reporter(learner_, loop_);
  Must(reporter.OnStart({.updates = 10, .steps = 100}));
  Must(reporter.OnFinish({.updates = 13,
                          .steps = 150,
                          .stats = {.updates = 3, .skipped = 1, .means = {{"loss", 0.5}}},
                          .stop_reason = "env_steps"}));
  ASSERT_EQ(learner_.reports.size(), 1);
  const v1::LearnerProgress& told = learner_.reports[0].progress();
  EXPECT_EQ(learner_.reports[0].finished(), "env_steps");
  EXPECT_EQ(told.env_steps(), 150);
  EXPECT_EQ(told.model_updates(), 13);
  EXPECT_FALSE(told.has_updates() || told.has_dream_steps());
  EXPECT_EQ(told.metrics().at("dream/loss"), 0.5);
  EXPECT_EQ(learner_.Count("learner_replayed_steps_total"), 3 * 24);
  EXPECT_EQ(learner_.Count("learner_collected_steps_total"), 50);
  EXPECT_EQ(learner_.Count("learner_skipped_updates_total"), 1);
}

TEST_F(HooksTest, OneVideoIsFilmedAtATimeAndTheEndInterruptsIt) {
  loop_.video_every_updates = 10;
  std::vector<int64_t> filmed;
  const auto film = [&](const Weights& model, const std::stop_token& stop) {
    filmed.push_back(model.updates);
    SleepFor(absl::InfiniteDuration(), stop);
    return absl::InternalError("cut short");
  };
  {
    learner::DreamVideoWriter writer(learner_, loop_, film);
    for (const int updates : {9, 10, 11, 20}) Must(writer.AfterUpdate({.updates = updates}));
  }
  EXPECT_THAT(filmed, ElementsAre(10));
  EXPECT_THAT(learner_.warnings, IsEmpty());
}

TEST_F(HooksTest, AFrozenModelIsFilmedAtOnceAndItsErrorIsReported) {
  loop_.video_every_updates = 10;
  loop_.trainee = config::Trainee::kFrozenModel;
  const auto film = [](const Weights&, const std::stop_token&) { return 0.25; };
  Must(learner::DreamVideoWriter(learner_, loop_, film).AfterUpdate({}));
  ASSERT_EQ(learner_.reports.size(), 1);
  EXPECT_EQ(learner_.reports[0].progress().metrics().at("dream/rollout_error"), 0.25);
}

}  // namespace
}  // namespace dreamweir::test
