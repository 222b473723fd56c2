#include "services/coordinator/api/web_page.h"

#include <spdlog/spdlog.h>
#include <unistd.h>

#include <csignal>

#include "common/base/process.h"
#include "common/base/status.h"
#include "common/base/waiting.h"
#include "common/envs/remote/python_command.h"

namespace dreamweir::coordinator {

void KeepWebPage(const std::string& listen, const std::string& coordinator, bool insecure,
                 const std::stop_token& stop) {
  std::vector<std::string> arguments = {"web",           "--listen",  listen,
                                        "--coordinator", coordinator, "--for-serve"};
  if (insecure) arguments.emplace_back("--insecure");
  const Descriptor output(dup(STDERR_FILENO));
  const auto run = [&]() -> absl::Status {
    DW_ASSIGN_OR_RETURN(const auto command, envs::PythonCommand(arguments));
    DW_ASSIGN_OR_RETURN(ChildProcess page, ChildProcess::Start(command, output));
    while (!page.Poll() && SleepFor(absl::Seconds(1), stop)) continue;
    page.Signal(SIGTERM);
    const auto& ending = page.Await(absl::Seconds(2));
    if (stop.stop_requested() || !ending) return absl::OkStatus();
    if (ending->code == kExitBadInput) return InvalidArgument("see the line above");
    spdlog::warn("restarting the web page, which {}", ending->description);
    return absl::OkStatus();
  };
  do {
    if (const absl::Status status = run(); !status.ok())
      return spdlog::warn("going on without the web page: {}", status.message());
  } while (SleepFor(absl::Seconds(10), stop));
}

}  // namespace dreamweir::coordinator
