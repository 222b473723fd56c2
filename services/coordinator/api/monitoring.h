// Renders the pages that Prometheus reads from a coordinator.
#pragma once

#include <string>
#include <vector>

#include "dreamweir/v1/coordinator.pb.h"

namespace dreamweir::coordinator {

// Returns the coordinator's metrics. Only running experiments have series of their own.
std::string MetricsPage(const std::vector<v1::ExperimentStatus>& experiments);

// Returns the addresses of the workers' metrics, as JSON for http_sd_configs.
std::string TargetsPage(const std::vector<v1::ExperimentStatus>& experiments);

}  // namespace dreamweir::coordinator
