#include "tools/cli/own_coordinator.h"

#include <absl/time/clock.h>
#include <unistd.h>

#include <csignal>

#include "common/base/pinned_directory.h"
#include "common/base/seeds.h"
#include "common/base/status.h"
#include "common/base/waiting.h"

namespace dreamweir::cli {
namespace {

constexpr absl::Duration kPoll = absl::Milliseconds(10);
constexpr absl::Duration kPatience = absl::Seconds(30);

// Gives up after kPatience.
template <typename Predicate>
void Await(Predicate ready) {
  for (const absl::Time deadline = SteadyNow() + kPatience; !ready() && SteadyNow() < deadline;)
    SleepFor(kPoll, {});
}

}  // namespace

absl::StatusOr<Path> NewRunDirectory(const std::string& name) {
  DW_RETURN_IF_ERROR(MakeDirectories("runs"));
  const std::string stem = absl::StrCat(
      "runs/", name, absl::FormatTime("-%Y%m%d-%H%M%S", absl::Now(), absl::LocalTimeZone()));
  std::error_code error;
  for (int number = 1; !error; ++number) {
    Path path = number == 1 ? stem : absl::StrCat(stem, "-", number);
    if (std::filesystem::create_directory(path, error)) return path;
  }
  return absl::PermissionDeniedError(absl::StrCat("cannot make ", stem, ": ", error.message()));
}

void AwaitOrphans() {
  Await([] { return ReapChildren(); });
}

absl::StatusOr<OwnCoordinator> OwnCoordinator::Start(const std::vector<std::string>& flags,
                                                     const Path& log) {
  AdoptOrphans();
  const Path address_file = log.parent_path() / absl::StrCat(".address-", UniqueId());
  std::vector<std::string> command = {SiblingProgram("dreamweir-coordinator"), "--address-file",
                                      address_file};
  command.insert(command.end(), flags.begin(), flags.end());
  DW_ASSIGN_OR_RETURN(ChildProcess process, ChildProcess::Start(command, log));
  OwnCoordinator coordinator(std::move(process), log);
  Await([&] { return Exists(address_file) || coordinator.HasEnded(); });
  coordinator.address_ = ReadFile(address_file).value_or("");
  unlink(address_file.c_str());
  return coordinator;
}

std::string OwnCoordinator::Close(bool is_lost) {
  process_.Signal(SIGTERM);
  const std::optional<ChildProcess::Ending> ending = process_.Await(kPatience);
  if (is_lost) {
    process_.Signal(SIGKILL);
    process_.Await(kPatience);
  }
  return WithRealPaths(absl::StrCat("the coordinator ", ending ? ending->description : "froze",
                                    "; see ", log_.string()));
}

}  // namespace dreamweir::cli
