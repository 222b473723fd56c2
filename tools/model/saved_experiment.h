// The experiment that a model was saved with, as far as it may be obeyed. A run directory of the
// user's own counts as their config. A model file, or another user's run, may be anybody's work.
#pragma once

#include <absl/status/statusor.h>

#include <string>
#include <vector>

#include "common/data/space.h"
#include "common/formats/weights.h"
#include "dreamweir/v1/experiment.pb.h"
#include "tools/cli/shared_options.h"

namespace dreamweir::cli {

// Names a saved model, and says what the user changes or allows.
struct ModelOptions {
  // `help` describes what the command takes as its RUN_DIR.
  void Declare(CLI::App& app, const std::string& help) {
    app.add_option("RUN_DIR", source, help)->required();
    AddJsonFlag(app, json);
  }
  // Adds the options of a command that may make the model's environment.
  void DeclareEnvOptions(CLI::App& app) {
    AddOverrides(app, overrides);
    app.add_flag("--trust-env", trust_env,
                 "Import the module, or call the server, that a model file's env names");
  }
  void DeclareBest(CLI::App& app) {
    app.add_flag("--best", best,
                 "Take the weights of the run's best evaluation, and not its newest");
  }

  std::string source;
  std::vector<std::string> overrides;
  bool trust_env = false;
  bool best = false;
  bool json = false;
};

// Returns the weights that the options name, with their settings and spaces.
absl::StatusOr<Weights> ReadModel(const ModelOptions& options);

// Applies `defaults`, and then the command's own settings. Only the user chooses env.python.
absl::StatusOr<v1::ExperimentSpec> SavedSpec(const ModelOptions& options, const Weights& model,
                                             std::vector<std::string> defaults = {});

// Does the same for an evaluation: evaluation.env changes env, and the command's settings both.
absl::StatusOr<v1::ExperimentSpec> SavedEvaluationSpec(const ModelOptions& options,
                                                       const Weights& model,
                                                       const std::vector<std::string>& defaults);

// Refuses an env.id or env.wrappers that name a module or a server, unless the user has agreed to
// it.
absl::Status CheckMayMakeEnv(const ModelOptions& options, const v1::ExperimentSpec& spec);

// Returns the spaces with the graph of any user's encoder. If the run has lost them, it takes those
// of its environment.
absl::StatusOr<Spaces> SavedSpaces(const ModelOptions& options, const Weights& model);

}  // namespace dreamweir::cli
