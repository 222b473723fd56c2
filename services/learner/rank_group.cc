#include "services/learner/rank_group.h"

#include <unistd.h>

#include <csignal>

#include "common/base/flags.h"
#include "common/base/process.h"
#include "common/base/status.h"
#include "common/base/waiting.h"

namespace dreamweir::learner {
namespace {

// After a rank has failed, the others have this long to notice that and report it.
constexpr absl::Duration kGrace = absl::Seconds(10);
constexpr absl::Duration kLook = absl::Milliseconds(100);

// Returns the exit code of the first that fails, or 0.
int AwaitAll(std::vector<ChildProcess>& ranks, const std::stop_token& stop) {
  int code = 0;
  absl::Time deadline = absl::InfiniteFuture();
  for (bool were_told = false; !ranks.empty(); SleepFor(kLook, {})) {
    std::erase_if(ranks, [&](ChildProcess& rank) {
      const std::optional<ChildProcess::Ending>& ending = rank.Poll();
      if (ending && code == 0 && ending->code != 0) {
        code = ending->code;
        deadline = SteadyNow() + kGrace;
      }
      return ending.has_value();
    });
    if (were_told || (!stop.stop_requested() && SteadyNow() < deadline)) continue;
    were_told = true;
    for (ChildProcess& rank : ranks) rank.Signal(SIGTERM);
  }
  return code;
}

}  // namespace

int RunRankGroup(int argc, char** argv) {
  const std::stop_token stop = StopOnSignals();
  int count = 0;
  int first = 0;
  int first_port = 0;
  CLI::App app("Several learner ranks in one container", "dreamweir-learner");
  app.allow_extras();
  app.add_option("--ranks", count)->check(CLI::PositiveNumber);
  app.add_option("--index", first)->required();
  app.add_option("--metrics-port", first_port)->required();
  if (const auto code = ParseFlags(app, argc, argv)) return *code;

  const Descriptor output(dup(STDERR_FILENO));
  std::vector<ChildProcess> ranks;
  for (int local = 0; local < count; ++local) {
    std::vector<std::string> command = app.remaining();
    command.insert(command.begin(), SiblingProgram("dreamweir-learner"));
    command.insert(command.end(),
                   {"--index", absl::StrCat(first + local), "--local-index", absl::StrCat(local),
                    "--metrics-port", absl::StrCat(first_port + local)});
    absl::StatusOr<ChildProcess> rank = ChildProcess::Start(command, output);
    if (!rank.ok()) return ReportOutcome(rank.status());
    ranks.push_back(*std::move(rank));
  }
  return AwaitAll(ranks, stop);
}

}  // namespace dreamweir::learner
