// What `dataset export` and `dataset import` share.
#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include "common/formats/dreamer_files.h"
#include "tools/cli/shared_options.h"

namespace dreamweir::cli {

struct DatasetOptions {
  // Adds the options that follow the command's source.
  void DeclareDataset(CLI::App& app) {
    app.add_option("DATASET", output, "A new directory")->required();
    app.add_flag(
        "--partial", partial,
        "Keep episodes whose start or end is missing, and the sound rows of a damaged replay");
    AddJsonFlag(app, json);
  }

  std::string source, output;
  bool partial = false;
  bool json = false;
};

// Gives episodes to a sink, and returns how many rows it left out.
using EpisodeSource = absl::FunctionRef<absl::StatusOr<int64_t>(EpisodeSink)>;

// Writes the episodes as a new dataset, whole or not at all, and prints what it wrote.
absl::Status WriteDataset(const DatasetOptions& options, EpisodeSource source);

}  // namespace dreamweir::cli
