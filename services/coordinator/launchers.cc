#include "services/coordinator/launchers.h"

#include <map>

#include "common/base/process.h"
#include "common/base/status.h"
#include "common/telemetry/summary.h"

namespace dreamweir::coordinator {
namespace {

constexpr char kStoppedFromOutside[] = "was stopped from outside";

class LocalLauncher final : public Launcher {
 public:
  LocalLauncher(std::string experiment, std::string coordinator, RunDirectory run)
      : experiment_(std::move(experiment)),
        coordinator_(std::move(coordinator)),
        run_(std::move(run)) {}

  absl::StatusOr<int> Start(const Member& member) override {
    std::vector<std::string> command = {
        SiblingProgram("dreamweir-" + telemetry::RoleName(member.status.role())),
        "--coordinator",
        coordinator_,
        "--experiment",
        experiment_,
        "--index",
        absl::StrCat(member.status.index())};
    if (member.status.dream()) command.emplace_back("--dream");
    DW_ASSIGN_OR_RETURN(ChildProcess child, ChildProcess::Start(command, run_.log(member.name())));
    return children_.emplace(member.name(), std::move(child)).first->second.pid();
  }

  std::optional<std::string> Ending(const Member& member) override {
    const auto& ending = children_.at(member.name()).Poll();
    if (!ending) return std::nullopt;
    return absl::StrCat(ending->code == 0 ? kStoppedFromOutside : ending->description, "; see ",
                        run_.log(member.name()).string());
  }

  void Signal(const Member& member, int signal) override {
    children_.at(member.name()).Signal(signal);
  }
  void Forget(const Member& member) override { children_.erase(member.name()); }

 private:
  std::string experiment_;
  std::string coordinator_;
  RunDirectory run_;
  std::map<std::string, ChildProcess> children_;
};

class ManualLauncher final : public Launcher {
 public:
  absl::StatusOr<int> Start(const Member& /*member*/) override { return 0; }

  std::optional<std::string> Ending(const Member& member) override {
    if (!member.left) return std::nullopt;
    return kStoppedFromOutside;
  }

  bool by_hand() const override { return true; }
};

}  // namespace

std::unique_ptr<Launcher> MakeLocalLauncher(std::string experiment, std::string coordinator,
                                            RunDirectory run) {
  return std::make_unique<LocalLauncher>(std::move(experiment), std::move(coordinator),
                                         std::move(run));
}

std::unique_ptr<Launcher> MakeManualLauncher() { return std::make_unique<ManualLauncher>(); }

}  // namespace dreamweir::coordinator
