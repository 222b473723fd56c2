#include "tools/cli/dataset_writer.h"

#include <iostream>

#include "common/base/process.h"
#include "common/base/staged_directory.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/run/summary.h"

namespace dreamweir::cli {

absl::Status WriteDataset(const DatasetOptions& options, EpisodeSource source) {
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

}  // namespace dreamweir::cli
