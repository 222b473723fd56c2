#pragma once

#include <cmath>
#include <numeric>
#include <optional>
#include <span>

namespace dreamweir::evaluation {

// Returns the 97.5th percentile of Student's t with `freedom` degrees of freedom, at least 1.
inline double StudentQuantile(size_t freedom) {
  constexpr double kFew[] = {12.706, 4.303, 3.182, 2.776, 2.571, 2.447};
  if (freedom <= std::size(kFew)) return kFew[freedom - 1];
  const double x = 1.0 / static_cast<double>(freedom);  // The Cornish-Fisher series.
  return 1.95996 + x * (2.37227 + x * (2.82250 + x * 2.55585));
}

// Returns half the width of the mean's 95% confidence interval, or nullopt for fewer than two
// values.
inline std::optional<double> MarginOfError(std::span<const double> values) {
  if (values.size() < 2) return std::nullopt;
  const auto count = static_cast<double>(values.size());
  const double mean = std::reduce(values.begin(), values.end()) / count;
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  return StudentQuantile(values.size() - 1) * std::sqrt(squares / (count - 1) / count);
}

}  // namespace dreamweir::evaluation
