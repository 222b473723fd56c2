#include "common/agents/model_free/torso.h"

#include <absl/strings/str_cat.h>

#include "common/agents/model_free/rules.h"
#include "common/config/schema/parts.h"

namespace dreamweir::agents::model_free {

NetworkConfig::NetworkConfig(const v1::ExperimentSpec& spec, const Spaces& spaces,
                             torch::Device device)
    : spec(spec),
      network(config::PartOf<v1::NetworkSpec>(spec)),
      acting(config::PartOf<v1::ActingSpec>(spec)),
      format(spec, spaces, device),
      head_widths(HeadWidths(network)) {}

nn::Mlp NetworkConfig::Trunk(const nn::Scope& scope, int64_t in) const {
  return nn::Mlp::Hidden(scope, in, head_widths, network.norm_eps());
}

nn::Mlp NetworkConfig::Head(const nn::Scope& scope, int64_t in, int64_t out, double gain) const {
  nn::Mlp head = Trunk(scope, in);
  head.layers.push_back(nn::Layer::Linear(scope / "output", TrunkWidth(in), out, gain));
  return head;
}

nn::EncoderOptions NetworkConfig::encoder(const Spaces& spaces) const {
  const std::map<std::string_view, nn::ImageNetwork> image_networks = {
      {"pooled", nn::ImageNetwork::kStages},
      {"dense", nn::ImageNetwork::kDense},
      {"nature", nn::ImageNetwork::kNature},
      {"impala", nn::ImageNetwork::kImpala}};
  return {.widths = SharedWidths(network),
          .depths = {network.conv_depths().begin(), network.conv_depths().end()},
          .kernel = network.conv_kernel(),
          .eps = network.norm_eps(),
          .image_network = image_networks.at(ImageNetworkOf(network, spaces)),
          .stage_activation = nn::Activation::kRmsNormSilu};
}

nn::Activation NetworkConfig::activation() const {
  if (network.activation() == "tanh") return nn::Activation::kTanh;
  if (network.activation() == "relu") return nn::Activation::kRelu;
  return network.activation() == "elu" ? nn::Activation::kElu : nn::Activation::kRmsNormSilu;
}

nn::ActionHead::Style NetworkConfig::policy_style() const {
  return {.bounding = network.deviation() == "free" ? nn::Bounding::kFree : nn::Bounding::kNone,
          .initial_deviation = network.initial_deviation()};
}

Torso::Torso(const nn::Scope& scope, const std::string& name, const NetworkConfig& network_config,
             int64_t extra_width)
    : name_(absl::StrCat(kMemory, name)),
      device_(scope.device()),
      encoder_(scope / name / "encoder", network_config.encoder(network_config.format.spaces()),
               network_config.format.spaces(), network_config.format.spaces().encoder.get()),
      size_(encoder_.size() + network_config.format.previous_width() + extra_width) {
  const std::string& memory = network_config.network.memory();
  if (memory == "none") return;
  memory_.emplace(scope / name / "memory", memory == "lstm" ? nn::Cell::kLstm : nn::Cell::kGru,
                  size_, network_config.network.memory_size());
  size_ = memory_->size();
}

Torso::Output Torso::operator()(const Tensors& inputs, const Tensors& state,
                                const Tensor& extra) const {
  Output output;
  output.features = encoder_(inputs, torch::GradMode::is_enabled() ? &output.losses : nullptr);
  std::vector<Tensor> parts = {output.features};
  if (const auto previous = inputs.find(kPrevious); previous != inputs.end())
    parts.push_back(previous->second);
  if (extra.defined()) parts.push_back(extra);
  output.hidden = nn::Join(parts);
  if (!memory_) return output;
  output.states =
      (*memory_)(output.hidden, inputs.at(column::kIsFirst), state.at(name_).to(torch::kFloat32));
  output.hidden = output.states.narrow(-1, 0, size_);
  return output;
}

Torso::Output Torso::Advance(const Tensors& inputs, Tensors& state, const Tensor& extra) const {
  Output output = (*this)(inputs, state, extra);
  if (memory_) state[name_] = output.states[-1];
  return output;
}

Tensors Torso::InitialState(int64_t count) const {
  if (!memory_) return {};
  return {{name_, torch::zeros({count, memory_->state_size()}, device_)}};
}

}  // namespace dreamweir::agents::model_free
