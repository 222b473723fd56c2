#include <unistd.h>

#include "common/base/staged_directory.h"
#include "common/base/status.h"
#include "common/config/checks/validation.h"
#include "common/config/yaml/reader.h"
#include "common/config/yaml/writer.h"
#include "common/envs/remote/python_session.h"
#include "common/formats/dreamer_files.h"
#include "tools/cli/commands/commands.h"
#include "tools/cli/dataset_writer.h"

namespace dreamweir::cli {
namespace {

struct DatasetImportOptions : DatasetOptions {
  void Declare(CLI::App& app) {
    app.add_option("SOURCE", source,
                   "A directory of .npz files, or a Minari dataset's id or directory")
        ->required();
    app.add_option("--format", format,
                   "auto knows Dreamweir's files, and DreamerV3's by their names")
        ->check(CLI::IsMember({"auto", "dreamweir", "dreamer_v3", "dreamer_v2", "minari"}))
        ->capture_default_str();
    app.add_option("--python", python, "For Minari; by default python3 on PATH");
    DeclareDataset(app);
    app.add_option("SETTING", overrides,
                   "For Minari: how observations are taken, such as env.image_size=[64,64]");
  }

  std::string format = "auto";
  std::string python;
  std::vector<std::string> overrides;
};

absl::StatusOr<int64_t> ReadEpisodes(const std::vector<Path>& files, EpisodeSink take) {
  for (const Path& file : files) {
    DW_ASSIGN_OR_RETURN(Episode episode, ReadEpisode(file));
    DW_RETURN_IF_ERROR(Annotate(take(std::move(episode)), file.string()));
  }
  return 0;
}

// Returns the settings as JSON, if they are all of the section env.
absl::StatusOr<std::string> EnvSettingsOf(const DatasetImportOptions& options) {
  v1::ExperimentSpec spec;
  config::Origins origins;
  for (const std::string& assignment : options.overrides) {
    if (!assignment.starts_with("env.") && !assignment.starts_with("env="))
      return InvalidArgument("only settings of env apply to a dataset, not ", assignment);
    DW_RETURN_IF_ERROR(config::ApplyOverride(assignment, spec, origins));
  }
  DW_RETURN_IF_ERROR(config::CheckBounds(spec));
  return config::ToJson(spec);
}

// Python writes the episodes beside the dataset, and they are then checked as any others are.
absl::StatusOr<int64_t> ReadMinari(const DatasetImportOptions& options, EpisodeSink take) {
  constexpr char kProgram[] =
      "import sys\n"
      "try:\n"
      "    from dreamweir.from_minari import main\n"
      "except ImportError as error:\n"
      "    print(f'{error}; pip install \"dreamweir-lite[minari]\"', file=sys.stderr)\n"
      "    sys.exit(2)\n"
      "sys.exit(main())\n";
  DW_ASSIGN_OR_RETURN(const Path python, envs::FindPython(options.python));
  DW_ASSIGN_OR_RETURN(const std::string settings, EnvSettingsOf(options));
  DW_ASSIGN_OR_RETURN(const auto scratch, StagedDirectory::Begin(options.output));
  const Path episodes = scratch->path() / "episodes";
  DW_ASSIGN_OR_RETURN(ChildProcess child,
                      ChildProcess::Start({python, "-c", kProgram, "--settings", settings, "--",
                                           options.source, episodes},
                                          Descriptor(dup(STDERR_FILENO))));
  while (!child.Await(absl::Milliseconds(100))) {
    if (StopOnSignals().stop_requested()) return absl::CancelledError("interrupted");
  }
  if (child.Poll().value().code != 0) return InvalidArgument(options.source, " was not imported");
  return ReadEpisodes(ListDirectory(episodes), take);
}

absl::Status ImportDataset(const DatasetImportOptions& options) {
  if (options.format == "minari")
    return WriteDataset(options, [&](EpisodeSink take) { return ReadMinari(options, take); });
  if (!options.overrides.empty()) return InvalidArgument("only --format minari takes settings");
  DW_ASSIGN_OR_RETURN(const std::vector<Path> files, ListDataset(options.source));
  return WriteDataset(options, [&](EpisodeSink take) -> absl::StatusOr<int64_t> {
    if (options.format == "dreamer_v3" || (options.format == "auto" && IsDreamerV3Chunk(files[0])))
      return ReadDreamerV3(files, options.partial, take);
    if (options.format == "dreamer_v2") {
      DW_RETURN_IF_ERROR(ReadDreamerV2(files, take));
      return 0;
    }
    return ReadEpisodes(files, take);
  });
}

}  // namespace

const Command kDatasetImport = {
    .name = {"dataset import", "Check episodes, and convert them for replay.preload"},
    .example = "dataset import logdir/train_episodes data/old --format dreamer_v2",
    .declare = Bind<DatasetImportOptions, ImportDataset>};

}  // namespace dreamweir::cli
