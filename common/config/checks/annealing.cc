#include "common/config/checks/annealing.h"

#include "common/config/schema/schema.h"

namespace dreamweir::config {

std::vector<Standstill> StandstillsOf(const v1::ExperimentSpec& spec) {
  std::vector<Standstill> standstills;
  if (spec.agent().has_retrieval()) return standstills;
  ForEachEntry(spec, [&](const Entry& entry) {
    if (entry.key.starts_with("agent.") && entry.key.ends_with(".anneal_updates")) {
      const auto& adam = google::protobuf::DynamicCastMessage<v1::AdamSpec>(entry.message);
      if (adam.has_anneal_updates() && adam.anneal_to() == 0)
        standstills.push_back({entry.key, adam.anneal_updates()});
    }
    return absl::OkStatus();
  }).IgnoreError();
  return standstills;
}

}  // namespace dreamweir::config
