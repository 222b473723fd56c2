#include "common/config/command_line.h"

#include "common/base/process.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace dreamweir::config {
namespace {

// A file of the user's comes before a shipped one. A path that is neither is returned as it is, for
// its reader to complain of.
absl::StatusOr<Path> FindConfig(const Path& given) {
  if (Exists(given)) return given;
  const Path shipped = SiblingProgram("../share/dreamweir/configs").lexically_normal();
  const Path file = given.has_extension() ? given : Path(given.string() + ".yaml");
  std::vector<std::string> names;
  for (const char* folder : {"", "suites", "bench"}) {
    for (const Path& path : ListDirectory(shipped / folder)) {
      if (path.extension() != ".yaml") continue;
      if (file == path.filename() || file == folder / path.filename()) return path;
      names.push_back(path.stem());
    }
  }
  if (given.has_parent_path() || given.has_extension()) return given;
  return absl::NotFoundError(absl::StrCat(given.string(), " is no file and no shipped config; ",
                                          Suggest(given.string(), names)));
}

}  // namespace

absl::StatusOr<v1::ExperimentSpec> LoadFromCommandLine(const std::string& config,
                                                       const std::vector<std::string>& overrides,
                                                       const ExtraCheck& check) {
  if (config.empty()) return ResolveExperiment({}, overrides, check);
  DW_ASSIGN_OR_RETURN(const Path file, FindConfig(config));
  return LoadExperiment(file, overrides, check);
}

}  // namespace dreamweir::config
