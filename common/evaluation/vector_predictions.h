#pragma once

#include <map>
#include <nlohmann/json.hpp>
#include <span>
#include <string>
#include <vector>

namespace dreamweir::evaluation {

// Compares each dimension of the vector observations with a world model's version of it.
class VectorPredictions {
 public:
  // Only this many dimensions of an observation are followed, and this many steps of an episode.
  static constexpr size_t kMostDimensions = 256, kMostSteps = 200;
  // This many dimensions of each observation have metrics of their own.
  static constexpr size_t kMostMetrics = 32;

  // These add one step of an episode. The first has what the model decodes after it has seen the
  // step, and the second what it predicts from the actions alone.
  void AddReconstruction(const std::string& name, int64_t episode, std::span<const float> real,
                         std::span<const float> believed);
  void AddOpenLoop(const std::string& name, int64_t episode, int64_t time,
                   std::span<const float> real, std::span<const float> believed);

  bool empty() const { return observations_.empty(); }
  // Returns the contents of predictions.json.
  nlohmann::ordered_json ToJson() const;
  // Returns the open-loop errors under their names in metrics.jsonl.
  std::map<std::string, double> Metrics() const;

 private:
  struct Dimension {
    double mean = 0, squares = 0;  // These are Welford's figures of the real values.
    double reconstruction_error = 0, open_loop_error = 0;  // These are sums.
    std::vector<float> real, reconstruction, open_loop;    // These are of the first episode.
  };
  struct Observation {
    double steps = 0, open_loop_steps = 0;
    int64_t open_loop_start = 0;
    std::vector<Dimension> dimensions;
  };

  std::map<std::string, Observation> observations_;
};

}  // namespace dreamweir::evaluation
