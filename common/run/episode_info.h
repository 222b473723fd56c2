// Summarizes the numbers that an environment reports at the ends of its episodes.
#pragma once

#include <map>
#include <string>

#include "dreamweir/v1/coordinator.pb.h"

namespace dreamweir {

inline constexpr size_t kMostInfoNames = 64;
inline constexpr size_t kLongestInfoName = 128;  // In bytes.
// A run's training figures are over so many of its newest episodes.
inline constexpr int kInfoWindow = 100;

class InfoAverager {
 public:
  void Add(const v1::Episode& episode);

  // Returns the means of at most kMostInfoNames numbers. If some are named achievement/NAME, there
  // is also achievement_score, which is Crafter's score.
  v1::InfoSummary Summary() const;

 private:
  struct Sum {
    double total = 0;
    double count = 0;
  };

  std::map<std::string, Sum> sums_;
  Sum successes_;
  double episodes_ = 0;
};

// Returns the summary under its names in metrics.jsonl. `source` is "train" or "eval".
std::map<std::string, double> InfoMetrics(const v1::InfoSummary& summary, std::string_view source);

}  // namespace dreamweir
