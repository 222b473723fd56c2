#include "services/coordinator/launchers/launcher.h"

#include <sys/stat.h>

#include <csignal>
#include <map>

#include "common/base/process.h"
#include "common/base/status.h"
#include "common/run/run_directory.h"
#include "common/run/summary.h"

namespace dreamweir::coordinator {
namespace {

constexpr char kStoppedFromOutside[] = "was stopped from outside";

class LocalLauncher final : public Launcher {
 public:
  LocalLauncher(v1::ExperimentStatus status, RunDirectory run, std::string coordinator,
                bool outlive, CredentialFiles credentials)
      : status_(std::move(status)),
        run_(std::move(run)),
        coordinator_(std::move(coordinator)),
        outlive_(outlive),
        credentials_(std::move(credentials)) {}

  absl::StatusOr<int> Start(const WorkerSlot& slot) override {
    DW_RETURN_IF_ERROR(WriteCredentials());
    DW_ASSIGN_OR_RETURN(ChildProcess child,
                        ChildProcess::Start(CommandFor(slot), run_.log(slot.name()), outlive_));
    return children_.emplace(slot.name(), std::move(child)).first->second.pid();
  }

  std::optional<std::string> Ending(const WorkerSlot& slot) override {
    const std::string log = "; see " + run_.log(slot.name()).string();
    if (!children_.contains(slot.name())) {
      if (IsStillThere(slot)) return std::nullopt;
      return (slot.left ? kStoppedFromOutside : "has died") + log;
    }
    const auto& ending = children_.at(slot.name()).Poll();
    if (!ending) return std::nullopt;
    return (ending->code == 0 ? kStoppedFromOutside : ending->description) + log;
  }

  void Signal(const WorkerSlot& slot, int signal) override {
    if (children_.contains(slot.name())) return children_.at(slot.name()).Signal(signal);
    if (IsStillThere(slot)) kill(slot.status().pid(), signal);
  }

  void Forget(const WorkerSlot& slot) override {
    if (children_.erase(slot.name()) == 0 && IsStillThere(slot))
      kill(-slot.status().pid(), SIGKILL);
  }

  std::optional<double> CpuSeconds(const WorkerSlot& slot) override {
    if (!children_.contains(slot.name())) return std::nullopt;
    return children_.at(slot.name()).CpuSeconds();
  }

  std::string Obstacle(const WorkerSlot& /*slot*/) override { return "start-up"; }
  bool is_local() const override { return true; }

  bool Release() override {
    if (!credentials_.files.empty()) RemoveAll(credentials_.directory).IgnoreError();
    return true;
  }

 private:
  absl::Status WriteCredentials() {
    if (credentials_.files.empty() || std::exchange(has_written_credentials_, true))
      return absl::OkStatus();
    const Path& directory = credentials_.directory;
    DW_RETURN_IF_ERROR(MakeDirectories(directory));
    if (chmod(directory.c_str(), S_IRWXU) != 0) return LastError("protect", directory);
    for (const auto& [name, contents] : credentials_.files)
      DW_RETURN_IF_ERROR(WriteFileAtomically(directory / name, contents));
    return absl::OkStatus();
  }

  std::vector<std::string> CommandFor(const WorkerSlot& slot) const {
    std::vector<std::string> command =
        WorkerCommand(slot.status().role(), slot.status().dream(), status_, coordinator_);
    command[0] = SiblingProgram(command[0]);
    command.push_back(absl::StrCat(slot.status().index()));
    if (!credentials_.files.empty())
      command.insert(command.end(), {"--credentials", credentials_.directory});
    return command;
  }

  // For an earlier coordinator's child, whose pid may be another process's by now.
  bool IsStillThere(const WorkerSlot& slot) const {
    const std::vector<std::string> found = CommandOf(slot.status().pid());
    const std::vector<std::string> own = CommandFor(slot);
    return found.size() == own.size() && std::equal(own.begin() + 1, own.end(), found.begin() + 1);
  }

  const v1::ExperimentStatus status_;
  const RunDirectory run_;
  const std::string coordinator_;
  const bool outlive_;
  const CredentialFiles credentials_;
  bool has_written_credentials_ = false;
  std::map<std::string, ChildProcess> children_;
};

}  // namespace

std::optional<std::string> Launcher::Ending(const WorkerSlot& slot) {
  if (!slot.left) return std::nullopt;
  return kStoppedFromOutside;
}

std::unique_ptr<Launcher> MakeLocalLauncher(const v1::ExperimentStatus& status, RunDirectory run,
                                            std::string coordinator, bool outlive,
                                            CredentialFiles credentials) {
  return std::make_unique<LocalLauncher>(status, std::move(run), std::move(coordinator), outlive,
                                         std::move(credentials));
}

std::vector<std::string> WorkerCommand(v1::Role role, bool dream,
                                       const v1::ExperimentStatus& status,
                                       const std::string& coordinator) {
  std::vector<std::string> command = {"dreamweir-" + RoleName(role),
                                      "--coordinator",
                                      coordinator,
                                      "--experiment",
                                      status.id(),
                                      "--start",
                                      absl::StrCat(status.starts())};
  if (dream) command.emplace_back("--dream");
  command.emplace_back("--index");
  return command;
}

}  // namespace dreamweir::coordinator
