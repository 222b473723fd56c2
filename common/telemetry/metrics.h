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

// A process's Prometheus metrics. Each name gets the prefix "dreamweir_", and asking for the same
// name and labels again gives the same metric. Thread-safe.
class Metrics {
 public:
  // `common` labels every metric.
  explicit Metrics(Labels common = {}) : common_(std::move(common)) {}

  // Serves /metrics on HOST:PORT, where 0 takes a free port. Call it at most once, before sharing
  // this object.
  absl::Status Expose(const std::string& address);
  const std::string& address() const { return address_; }

  // What /metrics would serve.
  std::string Text() const;

  prometheus::Counter& Counter(const std::string& name, const std::string& help,
                               const Labels& labels = {});
  prometheus::Gauge& Gauge(const std::string& name, const std::string& help,
                           const Labels& labels = {});
  // With buckets from a millisecond to a minute.
  prometheus::Histogram& Seconds(const std::string& name, const std::string& help);

 private:
  Labels common_;
  std::shared_ptr<prometheus::Registry> registry_ = std::make_shared<prometheus::Registry>();
  std::unique_ptr<prometheus::Exposer> exposer_;
  std::string address_;
};

}  // namespace dreamweir::telemetry
