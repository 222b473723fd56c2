// The commands that link LibTorch. Each prints its result to standard output.
#pragma once

#include <absl/status/status.h>

#include "tools/cli/options.h"

namespace dreamweir::cli {

absl::Status Evaluate(const Options& options);
absl::Status Export(const Options& options);
absl::Status Play(const Options& options);
absl::Status Predict(const Options& options);
absl::Status Doctor(const Options& options);
absl::Status BenchLearner(const Options& options);
absl::Status BenchLaunches(const Options& options);
absl::Status BenchDream(const Options& options);
absl::Status BenchRetrieval(const Options& options);

}  // namespace dreamweir::cli
