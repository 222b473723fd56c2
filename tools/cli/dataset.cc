// `dreamweir dataset`
#include <unistd.h>

#include <iostream>

#include "common/base/staged_directory.h"
#include "common/base/text.h"
#include "common/config/checks/validation.h"
#include "common/config/experiment.h"
#include "common/config/yaml/reader.h"
#include "common/config/yaml/writer.h"
#include "common/envs/remote/python_session.h"
#include "common/formats/dreamer_files.h"
#include "common/replay/client/shards.h"
#include "common/replay/storage/chunk_index.h"
#include "common/replay/storage/stored_episodes.h"
#include "common/run/summary.h"
#include "tools/cli/commands.h"

namespace dreamweir::cli {
namespace {

// Gives episodes to a sink, and returns the rows that it left out.
using Source = absl::FunctionRef<absl::StatusOr<int64_t>(EpisodeSink)>;

absl::Status WriteDataset(const Options& options, Source source) {
  const std::stop_token stop = StopOnSignals();
  DW_ASSIGN_OR_RETURN(const auto staged, StagedDirectory::Begin(options.output));
  int64_t episodes = 0;
  int64_t steps = 0;
  std::string first_types;
  DW_ASSIGN_OR_RETURN(
      const int64_t left_out, source([&](Episode episode) {
        if (stop.stop_requested()) return absl::CancelledError("interrupted");
        std::string types;
        for (const auto& [name, array] : episode.columns) {
          if (name.starts_with(column::Observation("")) || name.starts_with(column::Action("")))
            absl::StrAppend(&types, " ", name, " ", array.type().Row().ToString());
        }
        if (episodes == 0) first_types = types;
        if (types != first_types)
          return InvalidArgument("it has", types, ", but the first episode has", first_types);
        steps += episode.rows() - 1;
        return WriteEpisode(staged->path(), episodes++, std::move(episode));
      }));
  if (episodes == 0) {
    return absl::NotFoundError(absl::StrCat(options.source, " holds no whole episode",
                                            left_out > 0 ? "; --partial keeps the parts" : ""));
  }
  DW_RETURN_IF_ERROR(staged->Commit());
  if (left_out > 0)
    std::cerr << "left out " << WithCommas(left_out) << " rows of episodes that are not whole\n";
  std::cout << (options.json
                    ? FormatJson(
                          {{"episodes", episodes}, {"steps", steps}, {"rows_left_out", left_out}})
                    : absl::StrCat("wrote ", WithCommas(episodes), " episodes of ",
                                   WithCommas(steps), " steps to ", options.output, "\n"));
  return absl::OkStatus();
}

absl::StatusOr<int64_t> ReadEpisodes(const std::vector<Path>& files, EpisodeSink take) {
  for (const Path& file : files) {
    DW_ASSIGN_OR_RETURN(Episode episode, ReadEpisode(file));
    DW_RETURN_IF_ERROR(Annotate(take(std::move(episode)), file.string()));
  }
  return 0;
}

// Returns the settings as JSON, if they are all of the section env.
absl::StatusOr<std::string> EnvSettingsOf(const Options& options) {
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
absl::StatusOr<int64_t> ReadMinari(const Options& options, EpisodeSink take) {
  constexpr char kProgram[] =
      "import sys\n"
      "try:\n"
      "    from dreamweir.from_minari import main\n"
      "except ImportError as error:\n"
      "    print(f'{error}; pip install \"./tools/python[minari]\"', file=sys.stderr)\n"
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

}  // namespace

absl::Status ExportDataset(const Options& options) {
  const RunDirectory run(options.source);
  DW_RETURN_IF_ERROR(run.CheckHoldsRun());
  if (!Exists(run.replay(0, replay::kRealTable))) {
    return absl::NotFoundError(
        options.source +
        " has no stored rows: replay.durable was false, as it is by default for agents that learn "
        "from a queue, or it was fetched without --replay. dreamweir evaluate --record plays new "
        "episodes");
  }
  const auto spec = config::LoadExperiment(run.config());  // The rows are worth having without it.
  const bool life_loss = spec.ok() && spec->env().life_loss();
  return WriteDataset(options, [&](EpisodeSink take) {
    return replay::ReadStoredEpisodes(
        replay::ShardDirectories(run, replay::kRealTable), options.partial, [&](Arrays columns) {
          return take({.columns = std::move(columns), .life_loss = life_loss});
        });
  });
}

absl::Status ImportDataset(const Options& options) {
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

}  // namespace dreamweir::cli
