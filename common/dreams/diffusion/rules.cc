#include "common/dreams/diffusion/rules.h"

#include <absl/strings/str_join.h>

#include <algorithm>
#include <cmath>

#include "common/agents/diamond/rules.h"
#include "common/base/status.h"
#include "common/config/stored/migration.h"
#include "common/config/yaml/reader.h"

namespace dreamweir::dreams::diffusion {
namespace {

using agents::diamond::CheckGroups;
using agents::diamond::kMostLevels;

constexpr std::string_view kQuick[] = {
    "dream.diffusion={context_frames: 2, predicted_frames: 1}",
    "dream.diffusion.denoiser.network={widths: [16, 32], depths: [1], condition: 32}",
    "dream.diffusion.denoiser={log_sigma_mean: 1, sampler: {steps: 1}}",
    "dream.diffusion.denoiser.optimizer.learning_rate=3e-3",
    "dream.diffusion.reward_end.network={widths: [8, 16], depths: [1], condition: 16}",
    "dream.diffusion.reward_end={memory_size: 64, optimizer: {learning_rate: 1e-3, clip_norm: 1}}",
    "dream.learners={batch_size: 32, sequence_length: 2}",
    "dream={ratio: 30, pretrain_updates: 1000}",
    "replay={ratio: 12, prefill: 2000, selector: uniform}"};

absl::Status CheckNetwork(const std::string& key, const v1::UnetSpec& spec) {
  const int levels = spec.widths_size();
  if (levels > kMostLevels)
    return InvalidArgument(key, ".widths must have at most ", kMostLevels, " levels");
  for (const auto& [name, size] :
       {std::pair{".depths", spec.depths_size()}, {".attention", spec.attention_size()}}) {
    if (size != 1 && size != levels)
      return InvalidArgument(key, name, " must have 1 number or ", levels, ", not ", size);
  }
  for (int level = 0; level < levels; ++level) {
    const int width = spec.widths(level);
    for (const int channels : {width, 2 * width, width + spec.widths(std::max(0, level - 1))})
      DW_RETURN_IF_ERROR(CheckGroups(key + ".widths", channels));
    if (width > 8 && width % 8 != 0)
      return InvalidArgument(key, ".widths above 8 must be multiples of 8, not ", width);
  }
  return absl::OkStatus();
}

absl::Status CheckDenoiser(const std::string& key, const v1::DenoiserSpec& spec, int actions,
                           bool noised_context) {
  DW_RETURN_IF_ERROR(CheckNetwork(key + ".network", spec.network()));
  if (const int width = spec.network().condition(); width % 2 != 0 || width % actions != 0) {
    return InvalidArgument(key, ".network.condition must be even, and a multiple of ", actions,
                           ", the frames of its context, not ", width);
  }
  if (spec.sigma_min() > spec.sigma_max())
    return InvalidArgument(key, ".sigma_min must not be above sigma_max");
  if (spec.sampler().sigma_min() > spec.sampler().sigma_max())
    return InvalidArgument(key, ".sampler.sigma_min must not be above sigma_max");
  if (spec.sampler().context_noise() > 0 && !noised_context)
    return InvalidArgument(key, ".sampler.context_noise needs a network with a noised_context");
  return absl::OkStatus();
}

// Adds a network with `blocks` for each of a level's depth, which sees `frames` of a trained step.
void AddNetwork(const v1::UnetSpec& spec, double pixels, double blocks, double frames,
                config::Footprint& sum) {
  for (int level = 0; level < spec.widths_size(); ++level, pixels /= 4) {
    const double width = spec.widths(level);
    const double count = blocks * spec.depths(std::min(level, spec.depths_size() - 1));
    sum.parameters += count * width * (24 * width + 5.0 * spec.condition());
    sum.bytes_per_trained_step += frames * count * 48 * width * pixels;
  }
}

class DiffusionRules final : public config::AgentRules {
 public:
  absl::Status Check(const v1::ExperimentSpec& spec) const override {
    const v1::DiffusionSpec& model = spec.dream().diffusion();
    DW_RETURN_IF_ERROR(CheckDenoiser("dream.diffusion.denoiser", model.denoiser(),
                                     model.context_frames(), model.noised_context()));
    if (model.has_upsampler() != (model.upsampling() > 1)) {
      return InvalidArgument(model.has_upsampler()
                                 ? "dream.diffusion.upsampler needs an upsampling of at least 2"
                                 : "dream.diffusion.upsampling needs a section upsampler");
    }
    if (model.has_upsampler())
      DW_RETURN_IF_ERROR(CheckDenoiser("dream.diffusion.upsampler", model.upsampler(), 1, false));
    if (model.predicted_frames() > spec.learners().sequence_length()) {
      return InvalidArgument("dream.diffusion.predicted_frames must be at most ",
                             "dream.learners.sequence_length (", spec.learners().sequence_length(),
                             "), not ", model.predicted_frames());
    }
    return CheckNetwork("dream.diffusion.reward_end.network", model.reward_end().network());
  }

  absl::Status CheckSpaces(const v1::ExperimentSpec& spec, const Spaces& spaces) const override {
    DW_RETURN_IF_ERROR(config::CheckOneImage("dream.diffusion", spec, spaces));
    const Shape& image = spaces.observations.begin()->second.shape;
    const int factor = spec.dream().diffusion().upsampling();
    if (image[0] % factor == 0 && image[1] % factor == 0) return absl::OkStatus();
    return InvalidArgument("dream.diffusion.upsampling must divide the image's ", image[0], "x",
                           image[1], " pixels, which ", factor, " does not");
  }

  config::Footprint FootprintOf(const v1::ExperimentSpec& spec,
                                const Spaces& spaces) const override {
    const v1::DiffusionSpec& model = spec.dream().diffusion();
    const Shape& image = spaces.observations.begin()->second.shape;
    const auto pixels = static_cast<double>(image[0] * image[1]);
    const double small = pixels / model.upsampling() / model.upsampling();
    const double length = spec.learners().sequence_length();
    config::Footprint sum{.untrained_rows = 1.0 * model.context_frames()};
    AddNetwork(model.denoiser().network(), small, 2.7, model.predicted_frames() / length, sum);
    AddNetwork(model.upsampler().network(), pixels, 2.7, 1 / length, sum);
    if (!model.reward_end().enabled()) return sum;
    const v1::UnetSpec& encoder = model.reward_end().network();
    const double memory = model.reward_end().memory_size();
    AddNetwork(encoder, small, 1, 1, sum);
    sum.parameters +=
        4 * memory *
        (memory + *encoder.widths().rbegin() * small / std::pow(4, encoder.widths_size() - 1));
    return sum;
  }

  void FillFirstVersion(v1::ExperimentSpec& spec) const override {
    config::FillUnset("dream.diffusion.reward_end.signs=true", spec);
  }

  void FillDefaults(v1::ExperimentSpec& spec) const override {
    if (spec.dream().has_preset()) {
      for (const std::string_view assignment : kQuick) config::FillUnset(assignment, spec);
    }
    if (config::IsFirstVersion(spec)) return;
    config::FillUnset("dream.epsilon=0.01", spec);
    // A dataset's order says nothing of its worth.
    if (!spec.replay().has_preload()) config::FillUnset("replay.selector=newest_quarter", spec);
  }

  std::string DescribeDefaults() const override {
    return absl::StrCat("\nIf `dream.preset` is quick:\n\n```\n", absl::StrJoin(kQuick, "\n"),
                        "\n```\n");
  }
};

}  // namespace

const config::AgentRules& Rules() {
  static const DiffusionRules rules;
  return rules;
}

}  // namespace dreamweir::dreams::diffusion
