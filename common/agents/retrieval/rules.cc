#include "common/agents/dreamer/earlier_rules.h"
#include "common/base/status.h"
#include "common/config/yaml/reader.h"

namespace dreamweir::agents::retrieval {
namespace {

// Retrieval is the agent of its loop, or else the dream's model.
std::pair<std::string, const v1::RetrievalSpec&> RetrievalOf(const v1::ExperimentSpec& spec) {
  if (config::HasAgent(spec)) return {"agent.retrieval.model", spec.agent().retrieval().model()};
  return {"dream.retrieval", spec.dream().retrieval()};
}

class RetrievalRules final : public config::AgentRules {
 public:
  absl::Status Check(const v1::ExperimentSpec& spec) const override {
    const auto [key, model] = RetrievalOf(spec);
    const int64_t rows =
        spec.learners().batch_size() * (int64_t{spec.learners().sequence_length()} + 1);
    if (model.capacity() >= rows) return absl::OkStatus();
    return InvalidArgument(key, ".capacity must hold the ", rows, " rows of a batch, not ",
                           model.capacity());
  }

  absl::Status CheckSpaces(const v1::ExperimentSpec& spec, const Spaces& spaces) const override {
    return config::CheckOneImage(config::HasAgent(spec) ? "agent.retrieval" : "dream.retrieval",
                                 spec, spaces);
  }

  config::Footprint FootprintOf(const v1::ExperimentSpec& spec,
                                const Spaces& spaces) const override {
    const v1::RetrievalSpec& model = RetrievalOf(spec).second;
    config::Footprint sum =
        dreamer::earlier::AutoencoderFootprint(spaces, model.conv_depth(), model.conv_stages());
    sum.parameters += 3.0 * model.capacity() * model.latents();
    sum.untrained_rows = 1;
    return sum;
  }

  void FillDefaults(v1::ExperimentSpec& spec) const override {
    config::FillUnset("env.images=bytes", spec);
  }

  // The encoder is meant to stand still while the memory fills.
  bool outlives_annealing() const override { return true; }
};

}  // namespace

const config::AgentRules& Rules() {
  static const RetrievalRules rules;
  return rules;
}

}  // namespace dreamweir::agents::retrieval
