#include "common/evaluation/vector_predictions.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <cmath>
#include <utility>

namespace dreamweir::evaluation {

void VectorPredictions::AddReconstruction(const std::string& name, int64_t episode,
                                          std::span<const float> real,
                                          std::span<const float> believed) {
  Observation& observation = observations_[name];
  observation.dimensions.resize(std::min(real.size(), kMostDimensions));
  ++observation.steps;
  for (size_t i = 0; i < observation.dimensions.size(); ++i) {
    Dimension& dimension = observation.dimensions[i];
    const double change = real[i] - dimension.mean;
    dimension.mean += change / observation.steps;
    dimension.squares += change * (real[i] - dimension.mean);
    dimension.reconstruction_error += std::abs(real[i] - believed[i]);
    if (episode != 0 || dimension.real.size() >= kMostSteps) continue;
    dimension.real.push_back(real[i]);
    dimension.reconstruction.push_back(believed[i]);
  }
}

void VectorPredictions::AddOpenLoop(const std::string& name, int64_t episode, int64_t time,
                                    std::span<const float> real, std::span<const float> believed) {
  Observation& observation = observations_.at(name);
  if (observation.open_loop_steps == 0) observation.open_loop_start = time;
  ++observation.open_loop_steps;
  for (size_t i = 0; i < observation.dimensions.size(); ++i) {
    Dimension& dimension = observation.dimensions[i];
    dimension.open_loop_error += std::abs(real[i] - believed[i]);
    if (episode == 0 && std::cmp_less(time, kMostSteps)) dimension.open_loop.push_back(believed[i]);
  }
}

nlohmann::ordered_json VectorPredictions::ToJson() const {
  auto dimensions = nlohmann::ordered_json::array();
  for (const auto& [name, observation] : observations_) {
    for (size_t i = 0; i < observation.dimensions.size(); ++i) {
      const Dimension& dimension = observation.dimensions[i];
      nlohmann::ordered_json open_loop_error;
      if (observation.open_loop_steps > 0)
        open_loop_error = dimension.open_loop_error / observation.open_loop_steps;
      dimensions.push_back(
          {{"observation", name},
           {"index", i},
           {"deviation", std::sqrt(dimension.squares / observation.steps)},
           {"reconstruction_error", dimension.reconstruction_error / observation.steps},
           {"open_loop_error", open_loop_error},
           {"real", dimension.real},
           {"reconstruction", dimension.reconstruction},
           {"open_loop_start", observation.open_loop_start},
           {"open_loop", dimension.open_loop}});
    }
  }
  return dimensions;
}

std::map<std::string, double> VectorPredictions::Metrics() const {
  std::map<std::string, double> metrics;
  for (const auto& [name, observation] : observations_) {
    if (observation.open_loop_steps == 0) continue;
    for (size_t i = 0; i < std::min(observation.dimensions.size(), kMostMetrics); ++i) {
      metrics[absl::StrCat("open_loop_error/", name, "/", i)] =
          observation.dimensions[i].open_loop_error / observation.open_loop_steps;
    }
  }
  return metrics;
}

}  // namespace dreamweir::evaluation
