// The settings of an environment, which an experiment may have twice: in env and evaluation.env.
#pragma once

#include <absl/status/status.h>

#include <string>
#include <vector>

#include "common/run/run_directory.h"
#include "dreamweir/v1/experiment.pb.h"

namespace dreamweir::config {

// Returns the settings of the environment that is evaluated in: env, as evaluation.env changes it.
v1::EnvSpec EvaluationEnvOf(const v1::ExperimentSpec& spec);

// Returns the experiment as an evaluation sees it, with those settings as its env.
v1::ExperimentSpec ForEvaluation(v1::ExperimentSpec spec);

// Returns a text that is the same for two environments if they pose the same task, wherever they
// run.
std::string DescribeTask(v1::EnvSpec env);

// Refuses settings that do not fit together. Errors name them as keys of `section`.
absl::Status CheckEnv(const v1::EnvSpec& env, const std::string& section);

// Returns the override that makes a stored run use the pickled factory in its own directory, if it
// has one, wherever that directory has been moved.
std::vector<std::string> OverridesForPickleOf(const RunDirectory& run);

}  // namespace dreamweir::config
