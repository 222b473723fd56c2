#include "common/config/checks/annealing.h"

#include "common/config/agent_rules.h"
#include "common/config/schema/schema.h"

namespace dreamweir::config {

std::vector<AnnealingEnd> AnnealingEndsOf(const v1::ExperimentSpec& spec) {
  std::vector<AnnealingEnd> annealing_ends;
  if (!HasAgent(spec) || RulesOf(spec).outlives_annealing()) return annealing_ends;
  ForEachEntry(spec, [&](const Entry& entry) {
    if (entry.key.starts_with("agent.") && entry.key.ends_with(".anneal_updates")) {
      const auto& adam = google::protobuf::DynamicCastMessage<v1::AdamSpec>(entry.message);
      if (adam.has_anneal_updates() && adam.anneal_to() == 0)
        annealing_ends.push_back({entry.key, adam.anneal_updates()});
    }
    return absl::OkStatus();
  }).IgnoreError();
  return annealing_ends;
}

}  // namespace dreamweir::config
