#include "services/coordinator/api/monitoring.h"

#include <absl/time/clock.h>

#include "common/run/summary.h"
#include "common/telemetry/metrics.h"

namespace dreamweir::coordinator {
namespace {

void Show(const v1::ExperimentStatus& status, telemetry::Metrics& metrics) {
  const telemetry::Labels labels = {{"experiment", status.id()}};
  const auto show = [&](const char* name, const char* help, auto value) {
    metrics.Gauge(name, help, labels).Set(static_cast<double>(value));
  };
  show("experiment_running", "1 once its learners have started.",
       status.state() == v1::STATE_RUNNING);
  show("experiment_env_steps", "Agent steps collected. A restart can set it back.",
       status.env_steps());
  show("experiment_env_frames", "The simulator's own steps.", status.env_frames());
  show("experiment_updates", "Updates made. A restart can set it back.", status.updates());
  show("experiment_dream_steps", "Agent steps dreamed.", status.dream_steps());
  show("experiment_model_updates", "Updates of the dream's model.", status.model_updates());
  metrics.Counter("experiment_restarts_total", "Workers that were lost and restarted.", labels)
      .Increment(status.restarts());
  metrics.Counter("experiment_preemptions_total", "Workers that the cluster took away.", labels)
      .Increment(status.preemptions());
  metrics
      .Counter("experiment_failed_uploads_total", "Tries to upload its files that failed.", labels)
      .Increment(status.failed_uploads());
  if (status.has_eval_return())
    show("experiment_eval_return",
         "Mean return of the newest evaluation, or of the one that met the goal.",
         status.eval_return());
  if (status.has_train_return())
    show("experiment_train_return", "Mean return of the actors' newest episodes.",
         status.train_return());
  for (const auto& [source, info] :
       {std::pair{"train", &status.train_info()}, {"eval", &status.eval_info()}}) {
    telemetry::Labels own = {{"experiment", status.id()}, {"source", source}};
    if (info->has_success_rate()) {
      metrics.Gauge("experiment_success_rate", "Share of the episodes that succeeded.", own)
          .Set(info->success_rate());
    }
    for (const auto& [name, mean] : info->means()) {
      own["name"] = name;
      metrics.Gauge("experiment_info", "Mean of a number in info at an episode's end.", own)
          .Set(mean);
    }
  }
}

}  // namespace

std::string MetricsPage(const std::vector<v1::ExperimentStatus>& experiments) {
  telemetry::Metrics metrics({{"role", "coordinator"}});
  const auto count = [&](const std::string& state) -> prometheus::Gauge& {
    return metrics.Gauge("experiments", "Experiments, by their state.", {{"state", state}});
  };
  for (const char* state : {"queued", "pending", "running", "succeeded", "stopped", "failed"})
    count(state);
  for (const v1::ExperimentStatus& status : experiments) {
    count(status.queue_position() > 0 ? "queued" : StateName(status.state())).Increment();
    if (!status.workers().empty()) Show(status, metrics);
    if (status.state() != v1::STATE_FAILED ||
        absl::Now() - absl::FromUnixSeconds(status.failure_time()) > absl::Hours(24))
      continue;
    metrics
        .Gauge("experiment_failure_time_seconds", "When it failed, if that was within a day.",
               {{"experiment", status.id()}, {"owner", status.owner()}})
        .Set(static_cast<double>(status.failure_time()));
  }
  return metrics.Text();
}

std::string TargetsPage(const std::vector<v1::ExperimentStatus>& experiments) {
  Json targets = Json::array();
  for (const v1::ExperimentStatus& status : experiments) {
    for (const v1::WorkerStatus& worker : status.workers()) {
      if (worker.role() == v1::ROLE_COORDINATOR || worker.metrics_address().empty()) continue;
      targets.push_back({{"targets", {worker.metrics_address()}},
                         {"labels",
                          {{"__meta_dreamweir_experiment", status.id()},
                           {"__meta_dreamweir_worker", WorkerNameOf(worker)}}}});
    }
  }
  return FormatJson(targets);
}

}  // namespace dreamweir::coordinator
