#pragma once

#include <absl/status/statusor.h>

#include <string>

#include "common/data/space.h"
#include "dreamweir/v1/experiment.pb.h"

namespace dreamweir::config {

// What pixel control looks at.
struct PixelWindow {
  std::string observation;
  int64_t crop;
};

absl::StatusOr<PixelWindow> FindPixelWindow(const v1::ExperimentSpec& spec, const Spaces& spaces);

}  // namespace dreamweir::config
