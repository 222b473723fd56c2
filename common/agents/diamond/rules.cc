#include "common/agents/diamond/rules.h"

#include <algorithm>

#include "common/agents/rules.h"
#include "common/base/status.h"
#include "common/config/yaml/reader.h"

namespace dreamweir::agents::diamond {
namespace {

class DiamondRules final : public config::AgentRules {
 public:
  absl::Status Check(const v1::ExperimentSpec& spec) const override {
    for (const int width : spec.agent().diamond().widths())
      DW_RETURN_IF_ERROR(CheckGroups("agent.diamond.widths", width));
    return absl::OkStatus();
  }

  absl::Status CheckSpaces(const v1::ExperimentSpec& spec, const Spaces& spaces) const override {
    DW_RETURN_IF_ERROR(config::CheckOneImage("agent.diamond", spec, spaces));
    const Shape& image = spaces.observations.begin()->second.shape;
    const int stages = spec.agent().diamond().widths_size();
    if (stages <= kMostLevels && std::min(image[0], image[1]) >> stages > 0)
      return absl::OkStatus();
    return InvalidArgument("agent.diamond.widths has ", stages, " stages, which leave nothing of ",
                           image[0], "x", image[1], " pixels");
  }

  config::Footprint FootprintOf(const v1::ExperimentSpec& spec,
                                const Spaces& spaces) const override {
    const v1::DiamondSpec& agent = spec.agent().diamond();
    const Shape& image = spaces.observations.begin()->second.shape;
    const double memory = agent.memory_size();
    auto pixels = static_cast<double>(image[0] * image[1]);
    config::Footprint sum{.bytes_per_row = 96 + 4 * memory / spec.learners().sequence_length(),
                          .untrained_rows = 2};
    for (const double width : agent.widths()) {
      sum.parameters += 9 * width * width;
      sum.bytes_per_trained_step += 28 * width * pixels;
      pixels /= 4;
    }
    sum.parameters += 4 * memory * (memory + pixels * *agent.widths().rbegin());
    return sum;
  }

  void FillFirstVersion(v1::ExperimentSpec& spec) const override {
    config::FillUnset("agent.diamond.rewards={sign: true, normalize: false}", spec);
  }

  void FillDefaults(v1::ExperimentSpec& spec) const override {
    config::FillUnset("env.images=bytes", spec);
  }
};

}  // namespace

absl::Status CheckGroups(std::string_view key, int channels) {
  if (channels % std::max(1, channels / 32) == 0) return absl::OkStatus();
  return InvalidArgument(key, " gives a norm of ", channels, " channels, which its ", channels / 32,
                         " groups do not divide; use multiples of 32");
}

const config::AgentRules& Rules() {
  static const DiamondRules rules;
  return rules;
}

}  // namespace dreamweir::agents::diamond
