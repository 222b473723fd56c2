// What Prometheus reads from a coordinator.
#pragma once

#include <string>
#include <vector>

#include "dreamweir/v1/coordinator.pb.h"

namespace dreamweir::coordinator {

// Its metrics. Only experiments that run have any of their own.
std::string MetricsPage(const std::vector<v1::ExperimentStatus>& experiments);

// Where their workers serve theirs, for http_sd_configs.
std::string TargetsPage(const std::vector<v1::ExperimentStatus>& experiments);

}  // namespace dreamweir::coordinator
