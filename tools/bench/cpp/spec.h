#pragma once

#include <absl/status/statusor.h>

#include <string>
#include <vector>

#include "common/data/space.h"
#include "dreamweir/v1/experiment.pb.h"

namespace dreamweir::bench {

// What a benchmark measures.
struct Subject {
  v1::ExperimentSpec spec;
  Spaces spaces;
};

// `config` is a file, the first override, or empty. Without a file, `defaults` are the first
// overrides.
absl::StatusOr<Subject> LoadSubject(const std::string& config,
                                    const std::vector<std::string>& overrides,
                                    std::vector<std::string> defaults);

}  // namespace dreamweir::bench
