#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "tools/cli/commands/commands.h"
#include "tools/cli/target.h"

namespace dreamweir::cli {
namespace {

struct ScaleOptions : ExperimentOptions {
  void Declare(CLI::App& app) {
    ExperimentOptions::Declare(app);
    app.add_option("COUNT", counts, "actors=N, dream.actors=N, or both")->required();
  }

  std::vector<std::string> counts;
};

absl::Status Scale(const ScaleOptions& options) {
  v1::ScaleRequest request;
  for (const std::string& assignment : options.counts) {
    const std::pair<std::string_view, std::string_view> parts =
        absl::StrSplit(assignment, absl::MaxSplits('=', 1));
    const std::string_view key = absl::StripSuffix(parts.first, ".count");
    int count = 0;
    if (!absl::SimpleAtoi(parts.second, &count) || (key != "actors" && key != "dream.actors"))
      return InvalidArgument("scale takes actors=N or dream.actors=N, not ", assignment);
    key == "actors" ? request.set_actors(count) : request.set_dream_actors(count);
  }
  DW_ASSIGN_OR_RETURN(const Target target, Locate(options));
  request.set_id(target.id);
  DW_ASSIGN_OR_RETURN(const auto response, target.connection.peer().CallOnce(
                                               &Connection::Stub::Scale, request, StopOnSignals()));
  Print(response.status(), options.json);
  return absl::OkStatus();
}

}  // namespace

const Command kScale = {.name = {"scale", "Change the number of a running experiment's actors"},
                        .example = "scale cartpole-1 actors=8",
                        .declare = Bind<ScaleOptions, Scale>,
                        .uses_coordinator = true};

}  // namespace dreamweir::cli
