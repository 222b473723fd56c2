#include "common/run/episode_info.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <cmath>

namespace dreamweir {

void InfoAverager::Add(const v1::Episode& episode) {
  ++episodes_;
  const auto& info = episode.info();
  for (const auto& [name, value] : info) {
    sums_[name].total += value;
    ++sums_[name].count;
  }
  const auto success = info.find(info.contains("is_success") ? "is_success" : "success");
  if (success == info.end()) return;
  successes_.total += success->second;
  ++successes_.count;
}

v1::InfoSummary InfoAverager::Summary() const {
  v1::InfoSummary summary;
  // An environment may report a success only when there is one.
  if (successes_.count > 0) summary.set_success_rate(successes_.total / episodes_);
  auto& means = *summary.mutable_means();
  Sum logarithms;
  for (const auto& [name, sum] : sums_) {
    const double mean = sum.total / sum.count;
    if (means.size() < kMostInfoNames && std::isfinite(mean)) means[name] = mean;
    if (!name.starts_with("achievement/")) continue;
    logarithms.total += std::log1p(100 * std::clamp(sum.total / episodes_, 0.0, 1.0));
    ++logarithms.count;
  }
  // This is the geometric mean of the achievements' rates in percent, each offset by 1.
  if (logarithms.count > 0)
    means["achievement_score"] = std::expm1(logarithms.total / logarithms.count);
  return summary;
}

std::map<std::string, double> InfoMetrics(const v1::InfoSummary& summary, std::string_view source) {
  std::map<std::string, double> metrics;
  if (summary.has_success_rate())
    metrics[absl::StrCat(source, "/success_rate")] = summary.success_rate();
  for (const auto& [name, mean] : summary.means())
    metrics[absl::StrCat(source, "/info/", name)] = mean;
  return metrics;
}

}  // namespace dreamweir
