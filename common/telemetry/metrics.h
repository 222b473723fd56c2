#pragma once

#include <absl/status/statusor.h>
#include <prometheus/counter.h>
#include <prometheus/exposer.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>

#include <memory>
#include <string>
#include <utility>

namespace dreamweir::telemetry {

using Labels = prometheus::Labels;

// Owns a process's Prometheus metrics. Each name gets the prefix "dreamweir_", and asking again for
// the same name and labels returns the same metric. Thread-safe.
class Metrics {
 public:
  // Every metric gets the labels in `common`.
  explicit Metrics(Labels common = {}) : common_(std::move(common)) {}

  // Serves /metrics on HOST:PORT, where port 0 picks a free one. Call it at most once, before
  // sharing this object between threads.
  absl::Status Expose(const std::string& address);
  const std::string& address() const { return address_; }

  // Returns the text that /metrics would serve.
  std::string Text() const;

  prometheus::Counter& Counter(const std::string& name, const std::string& help,
                               const Labels& labels = {});
  prometheus::Gauge& Gauge(const std::string& name, const std::string& help,
                           const Labels& labels = {});
  // Returns a histogram of durations in seconds, with buckets from a millisecond to a minute.
  prometheus::Histogram& Seconds(const std::string& name, const std::string& help);

 private:
  Labels common_;
  std::shared_ptr<prometheus::Registry> registry_ = std::make_shared<prometheus::Registry>();
  std::unique_ptr<prometheus::Exposer> exposer_;
  std::string address_;
};

}  // namespace dreamweir::telemetry
