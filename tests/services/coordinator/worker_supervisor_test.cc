#include "services/coordinator/supervision/worker_supervisor.h"

#include <csignal>
#include <set>

#include "common/base/version.h"
#include "common/run/summary.h"
#include "tests/support/basics.h"

namespace dreamweir::test {
namespace {

using coordinator::WorkerSlot;

// Holds what the processes of a FakeLauncher did, and what was done to them, by worker.
struct FakeProcesses {
  std::map<std::string, int> starts;
  std::map<std::string, std::string> endings;
  std::map<std::string, std::vector<int>> signals;
  std::vector<std::string> forgotten;
  std::optional<double> cpu_seconds;
  std::set<std::string> preempted, queued;
};

class FakeLauncher final : public coordinator::Launcher {
 public:
  explicit FakeLauncher(FakeProcesses& processes) : processes_(processes) {}

  absl::StatusOr<int> Start(const WorkerSlot& slot) override {
    ++processes_.starts[slot.name()];
    processes_.endings.erase(slot.name());
    return ++last_pid_;
  }
  std::optional<std::string> Ending(const WorkerSlot& slot) override {
    if (!processes_.endings.contains(slot.name())) return std::nullopt;
    return processes_.endings.at(slot.name());
  }
  void Signal(const WorkerSlot& slot, int signal) override {
    processes_.signals[slot.name()].push_back(signal);
  }
  void Forget(const WorkerSlot& slot) override { processes_.forgotten.push_back(slot.name()); }
  std::optional<double> CpuSeconds(const WorkerSlot& /*slot*/) override {
    return processes_.cpu_seconds;
  }
  std::optional<std::string> Preemption(const WorkerSlot& slot) override {
    if (processes_.preempted.erase(slot.name()) == 0) return std::nullopt;
    return "a drain";
  }
  bool IsQueued(const WorkerSlot& slot) override { return processes_.queued.contains(slot.name()); }
  bool is_local() const override { return true; }

 private:
  FakeProcesses& processes_;
  int last_pid_ = 100;
};

// Supervises 2 actors, 2 shards, 2 learner ranks and an evaluator, by a clock that the test moves.
class SupervisorTest : public ::testing::Test {
 protected:
  SupervisorTest() { Must(supervisor_.Supervise()); }

  const WorkerSlot& Slot(const std::string& name) const {
    const auto slot = std::ranges::find(supervisor_.slots(), name, &WorkerSlot::name);
    if (slot == supervisor_.slots().end()) throw std::runtime_error("there is no " + name);
    return *slot;
  }

  v1::RegisterRequest RegistrationOf(const WorkerSlot& slot) {
    v1::RegisterRequest request;
    request.set_version(kVersion);
    v1::WorkerId& id = *request.mutable_worker();
    id.set_role(slot.status().role());
    id.set_index(slot.status().index());
    id.set_pid(slot.status().pid());
    id.set_incarnation(++last_incarnation_);
    return request;
  }

  void RegisterAll() {
    for (const WorkerSlot& slot : supervisor_.slots()) {
      if (!slot.registered()) Must(supervisor_.Admit(RegistrationOf(slot)));
    }
  }

  void Beat(const WorkerSlot& slot, const std::string& error = "", bool fatal = false) {
    v1::HeartbeatRequest beat;
    beat.mutable_worker()->set_incarnation(slot.stored.incarnation());
    beat.mutable_report()->set_error(error);
    beat.mutable_report()->set_fatal(fatal);
    beat.set_last(!error.empty());
    Must(supervisor_.Find(beat.worker()))->OnHeartbeat(beat, now_);
  }

  // Supervises once a second, while all live workers but the `silent` one send heartbeats.
  absl::Status Pass(int seconds, const std::string& silent = "") {
    for (int second = 0; second < seconds; ++second) {
      now_ += absl::Seconds(1);
      for (const WorkerSlot& slot : supervisor_.slots()) {
        const bool is_alive = !slot.left && !processes_.endings.contains(slot.name());
        if (slot.registered() && is_alive && slot.name() != silent) Beat(slot);
      }
      DW_RETURN_IF_ERROR(supervisor_.Supervise());
    }
    return absl::OkStatus();
  }

  absl::Status Kill(const std::string& name) {
    RegisterAll();
    processes_.endings[name] = "was killed";
    return Pass(1);
  }

  v1::ExperimentSpec spec_ =
      TinySpec({"learners.count=2",
                "supervision={timeout_seconds: 20, join_seconds: 100, max_restarts: 2}"});
  absl::Time now_ = absl::UnixEpoch();
  uint64_t last_incarnation_ = 0;
  FakeProcesses processes_;
  spdlog::logger log_{"supervisor"};
  coordinator::WorkerSupervisor supervisor_{
      spec_, {}, std::make_unique<FakeLauncher>(processes_), log_, [this] { return now_; }};
};

TEST_F(SupervisorTest, HealthyWorkersAreStartedOnce) {
  RegisterAll();
  Must(Pass(200));
  EXPECT_EQ(processes_.starts.size(), 7);
  EXPECT_EQ(supervisor_.launches(), 7);
}

TEST_F(SupervisorTest, AnActorRestartsAloneAndALearnerRankWithItsGroup) {
  Must(Kill("actor-1"));
  EXPECT_THAT(processes_.forgotten, ElementsAre("actor-1"));
  EXPECT_EQ(Slot("actor-1").status().restart_cause(), "actor-1 was killed");
  Must(Kill("learner-1"));
  EXPECT_THAT(processes_.forgotten, ElementsAre("actor-1", "learner-0", "learner-1"));
  EXPECT_EQ(processes_.starts["learner-0"], 2);
  EXPECT_EQ(Slot("learner-0").stored.generation(), 1);
  EXPECT_EQ(supervisor_.restarts(), 2);
}

TEST_F(SupervisorTest, APreemptionUsesUpNoRestartEvenIfAnotherRankFallsFirst) {
  for (int time = 0; time < 5; ++time) {
    processes_.preempted = {"learner-1"};
    Must(Kill("learner-0"));
  }
  EXPECT_EQ(supervisor_.preemptions(), 5);
  EXPECT_EQ(supervisor_.restarts(), 0);
}

TEST_F(SupervisorTest, TimeInAQueueDoesNotCountTowardsJoining) {
  for (const WorkerSlot& slot : supervisor_.slots()) processes_.queued.insert(slot.name());
  Must(Pass(500));
  EXPECT_TRUE(supervisor_.IsQueued());
  processes_.queued.clear();
  Must(Pass(99));
  EXPECT_FALSE(Pass(3).ok());
}

TEST_F(SupervisorTest, ACrashLoopFailsTheRunButTenHealthyMinutesForgiveIt) {
  for (int i = 0; i < 2; ++i) Must(Kill("replay-0"));
  RegisterAll();
  Must(Pass(601));
  for (int i = 0; i < 2; ++i) Must(Kill("replay-0"));
  EXPECT_THAT(Kill("replay-0"),
              FailsWith(absl::StatusCode::kAborted, "max_restarts, 2, is used up"));
}

TEST_F(SupervisorTest, AFatalErrorIsNotRestarted) {
  RegisterAll();
  Beat(Slot("learner-0"), "training diverged", /*fatal=*/true);
  EXPECT_THAT(Pass(10),
              FailsWith(absl::StatusCode::kAborted, "learner-0 failed: training diverged"));
  EXPECT_EQ(processes_.starts["learner-0"], 1);
}

TEST_F(SupervisorTest, TheRankThatFellSilentIsBlamedAndNotTheOneThatNoticed) {
  RegisterAll();
  Must(Pass(2, /*silent=*/"learner-1"));
  Beat(Slot("learner-0"), "the all-reduce timed out");
  Must(Pass(6, /*silent=*/"learner-1"));
  EXPECT_EQ(Slot("learner-1").status().restart_cause(), "learner-1 was lost");
  EXPECT_EQ(Slot("learner-0").status().restarts(), 0);
}

TEST_F(SupervisorTest, ASilentWorkerIsReplacedAfterTheTimeoutAndItsProcessIsShutOut) {
  RegisterAll();
  v1::WorkerId earlier;
  earlier.set_incarnation(Slot("actor-0").stored.incarnation());
  Must(Pass(20, /*silent=*/"actor-0"));
  EXPECT_EQ(supervisor_.restarts(), 0);
  Must(Pass(1, /*silent=*/"actor-0"));
  EXPECT_EQ(Slot("actor-0").status().restart_cause(), "actor-0 was silent for 20s");
  EXPECT_TRUE(absl::IsNotFound(supervisor_.Find(earlier).status()));
}

TEST_F(SupervisorTest, APauseOfTheCoordinatorIsBlamedOnNobody) {
  RegisterAll();
  now_ += absl::Minutes(5);
  Must(supervisor_.Supervise());
  EXPECT_EQ(supervisor_.restarts(), 0);
}

TEST_F(SupervisorTest, AWorkerThatNeverJoinsFailsTheRun) {
  Must(Pass(100));
  EXPECT_THAT(Pass(1), FailsWith(absl::StatusCode::kAborted, "within supervision.join_seconds"));
}

TEST_F(SupervisorTest, AProcessThatFreezesWhileItStartsIsReplaced) {
  processes_.cpu_seconds = 1;
  Must(Pass(22));
  EXPECT_THAT(supervisor_.slots()[0].status().restart_cause(), HasSubstr("was frozen for 20s"));
}

TEST_F(SupervisorTest, OnlyTheProcessThatWasStartedForASlotIsAdmitted) {
  const auto admit = [&](const auto& change) {
    v1::RegisterRequest request = RegistrationOf(Slot("learner-1"));
    change(request);
    return supervisor_.Admit(request).status();
  };
  constexpr auto kRefused = absl::StatusCode::kFailedPrecondition;
  EXPECT_THAT(admit([](auto& it) { it.set_version("9.9.0"); }), FailsWith(kRefused, "cannot work"));
  EXPECT_THAT(admit([](auto& it) { it.mutable_worker()->set_pid(1); }),
              FailsWith(kRefused, "itself"));
  EXPECT_THAT(admit([](auto& it) { it.mutable_worker()->set_index(2); }),
              IsRefused("has no place"));
  EXPECT_THAT(admit([](auto& it) { it.set_count(3); }), IsRefused("learner-1 of 3 has no place"));
  Must(admit([](auto&) {}));
  EXPECT_TRUE(absl::IsUnavailable(admit([](auto&) {})));
  EXPECT_THAT(admit([](auto& it) { it.set_waited_seconds(5); }),
              FailsWith(kRefused, "running already"));
}

TEST_F(SupervisorTest, ScalingStartsAndEndsOnlyTheDifference) {
  RegisterAll();
  for (const int count : {3, 1}) {
    spec_.mutable_actors()->set_count(count);
    supervisor_.Resize(spec_);
    Must(Pass(1));
  }
  EXPECT_EQ(processes_.starts["actor-0"], 1);
  EXPECT_EQ(processes_.starts["actor-2"], 1);
  EXPECT_THAT(processes_.forgotten, ElementsAre("actor-1", "actor-2"));
}

TEST_F(SupervisorTest, AShutdownKillsLaggardsButWaitsForALearnerThatIsSaving) {
  RegisterAll();
  EXPECT_FALSE(supervisor_.ShutDown());
  now_ += absl::Seconds(6);
  EXPECT_FALSE(supervisor_.ShutDown());
  EXPECT_THAT(processes_.signals["actor-0"], ElementsAre(SIGTERM, SIGKILL));
  EXPECT_THAT(processes_.signals["learner-0"], ElementsAre(SIGTERM));
  for (const WorkerSlot& slot : supervisor_.slots()) processes_.endings[slot.name()] = "exited";
  EXPECT_TRUE(supervisor_.ShutDown());
}

}  // namespace
}  // namespace dreamweir::test
