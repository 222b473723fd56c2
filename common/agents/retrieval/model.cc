#include "common/agents/retrieval/model.h"

#include "common/agents/weight_seed.h"

namespace dreamweir::agents::retrieval {
namespace {

int64_t CountNumbers(const Spaces& spaces) {
  int64_t count = 0;
  for (const auto& [name, space] : spaces.actions) count += space.type.elements();
  return count;
}

}  // namespace

Model::Model(const v1::ExperimentSpec& experiment, v1::RetrievalSpec spec, const Spaces& spaces,
             torch::Device device, bool bfloat16)
    : spec_(std::move(spec)),
      scope_(nn::Scope(parameters_, WeightSeed(experiment), device, bfloat16)
                 .With(nn::Activation::kRelu)),
      options_(nn::DoublingStages(spec_.conv_depth(), spec_.conv_stages())),
      layout_(options_, spaces),
      actions_(spaces, device),
      encoder_(scope_ / "encoder", options_, spaces, spaces.encoder.get()),
      to_code_(nn::Layer::Linear(scope_ / "code", encoder_.size(), int64_t{2} * spec_.latents())),
      decoder_(scope_ / "decoder", spec_.latents(), layout_, 0),
      memory_(spec_.capacity(), spec_.latents(), CountNumbers(spaces),
              torch::dtype(torch::kFloat32).device(device)) {
  weights_ = parameters_;
  weights_.insert(memory_.tensors().begin(), memory_.tensors().end());
}

Code Model::Encode(const Tensors& rows, Tensors* losses) const {
  const std::string name = column::Observation(image_name());
  const Tensor& images = rows.at(name);
  const Tensor flat = to_code_(encoder_({{name, images.flatten(0, -4).unsqueeze(0)}}, losses))[0];
  if (losses != nullptr) {
    for (auto& [key, loss] : *losses)
      loss = loss.reshape(images.sizes().slice(0, images.dim() - 3));
  }
  const std::vector<Tensor> halves =
      flat.unflatten(0, images.sizes().slice(0, images.dim() - 3)).chunk(2, -1);
  return {halves[0], halves[1]};
}

Tensor Model::Decode(const Tensor& latent) const {
  return decoder_(latent.flatten(0, -2).unsqueeze(0))[0]
      .narrow(1, 0, layout_.image_height)
      .narrow(2, 0, layout_.image_width)
      .sigmoid()
      .unflatten(0, latent.sizes().slice(0, latent.dim() - 1));
}

Tensor Model::ToNumbers(const Tensors& rows) const {
  std::vector<Tensor> pieces;
  pieces.reserve(actions_.parts().size());
  for (const nn::ActionCodec::Part& part : actions_.parts()) {
    const Tensor action = rows.at(column::Action(part.name)).unsqueeze(-1);
    pieces.push_back(action.flatten(-1 - std::ssize(part.space.type.shape)).to(torch::kFloat32));
  }
  return nn::Join(pieces);
}

Tensors Model::ToColumns(const Tensor& numbers) const {
  Tensors columns;
  for (int64_t offset = 0; const nn::ActionCodec::Part& part : actions_.parts()) {
    const ArrayType& type = part.space.type;
    columns[column::Action(part.name)] = numbers.narrow(-1, offset, type.elements())
                                             .reshape(type.Times(numbers.size(0)).shape)
                                             .to(nn::ToScalarType(type.dtype));
    offset += type.elements();
  }
  return columns;
}

Neighbours Model::Search(const Code& code, const Tensor& action) const {
  if (spec_.distance() == "kl") return memory_.Search({code.mean, code.log_variance, action}, 1);
  return memory_.Search({.mean = code.mean, .action = action}, spec_.neighbours());
}

Entries Model::Successor(const Code& code, const Tensors& rows, const nn::Noise& noise) const {
  const Neighbours found = Search(code, spec_.match_actions() ? ToNumbers(rows) : Tensor());
  const Tensor lots =
      noise.Generate("neighbour", nn::Noise::Kind::kUniform, {}, found.entries.size(-1));
  const Tensor drawn = (lots * found.distances.isfinite()).argmax(-1, /*keepdim=*/true);
  return memory_.At(found.entries.gather(-1, drawn).squeeze(-1) + 1);
}

}  // namespace dreamweir::agents::retrieval
