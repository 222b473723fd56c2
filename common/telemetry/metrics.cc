#include "common/telemetry/metrics.h"

#include <prometheus/text_serializer.h>

#include "common/base/status.h"

namespace dreamweir::telemetry {
namespace {

template <typename Builder>
auto& Family(Builder builder, const std::string& name, const std::string& help,
             const Labels& labels, prometheus::Registry& registry) {
  return builder.Name("dreamweir_" + name).Help(help).Labels(labels).Register(registry);
}

}  // namespace

absl::Status Metrics::Expose(const std::string& address) {
  const absl::Status status = CatchExceptions([&] {
    exposer_ = std::make_unique<prometheus::Exposer>(address, /*num_threads=*/1);
    exposer_->RegisterCollectable(registry_);
    address_ = absl::StrCat(address.substr(0, address.rfind(':')), ":",
                            exposer_->GetListeningPorts().at(0));
    return absl::OkStatus();
  });
  return Annotate(status, "cannot serve metrics on " + address);
}

std::string Metrics::Text() const {
  return prometheus::TextSerializer().Serialize(registry_->Collect());
}

prometheus::Counter& Metrics::Counter(const std::string& name, const std::string& help,
                                      const Labels& labels) {
  return Family(prometheus::BuildCounter(), name, help, common_, *registry_).Add(labels);
}

prometheus::Gauge& Metrics::Gauge(const std::string& name, const std::string& help,
                                  const Labels& labels) {
  return Family(prometheus::BuildGauge(), name, help, common_, *registry_).Add(labels);
}

prometheus::Histogram& Metrics::Seconds(const std::string& name, const std::string& help) {
  const prometheus::Histogram::BucketBoundaries buckets = {
      0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60};
  return Family(prometheus::BuildHistogram(), name, help, common_, *registry_).Add({}, buckets);
}

}  // namespace dreamweir::telemetry
