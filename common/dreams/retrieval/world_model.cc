#include "common/dreams/retrieval/world_model.h"

#include "common/agents/retrieval/model.h"

namespace dreamweir::dreams::retrieval {
namespace {

using agents::retrieval::Code;

class RetrievalModel final : public WorldModel {
 public:
  RetrievalModel(const v1::ExperimentSpec& spec, const Spaces& spaces, torch::Device device)
      : device_(device), model_(spec, spec.dream().retrieval(), spaces, device) {
    for (const auto& [name, weight] : model_.parameters()) weight.requires_grad_(false);
  }

  int64_t context_frames() const override { return 1; }
  torch::Device device() const override { return device_; }
  absl::Status Load(const Arrays& weights) override { return nn::Load(weights, model_.weights()); }

  Tensors Begin(std::span<const Spawn> spawns) override {
    std::vector<Tensor> frames;
    frames.reserve(spawns.size());
    for (const Spawn& spawn : spawns) frames.push_back(nn::View(spawn.rows.at(image_))[-1]);
    return model_.Encode({{image_, torch::stack(frames).to(device_)}}).ToState();
  }

  Tensors Step(const Tensors& inputs, const nn::Noise& noise, bool /*details*/) override {
    const agents::retrieval::Entries next = model_.Successor(Code::From(inputs), inputs, noise);
    Tensors out = Code{next.mean, next.log_variance}.ToState();
    out.insert({{image_, (model_.Decode(next.mean) * 255).round_().to(torch::kUInt8)},
                {column::kReward, next.reward},
                {column::kIsTerminal, next.is_terminal}});
    return out;
  }

 private:
  torch::Device device_;
  agents::retrieval::Model model_;
  std::string image_ = column::Observation(model_.image_name());
};

}  // namespace

std::unique_ptr<WorldModel> MakeWorldModel(const v1::ExperimentSpec& spec, const Spaces& spaces,
                                           torch::Device device) {
  return std::make_unique<RetrievalModel>(spec, spaces, device);
}

}  // namespace dreamweir::dreams::retrieval
