#include "common/nn/distributions/action_codec.h"

#include "common/nn/distributions/categorical.h"

namespace dreamweir::nn {

ActionCodec::ActionCodec(const Spaces& spaces, torch::Device device) {
  std::vector<int64_t> continuous;
  for (const auto& [name, space] : spaces.actions) {
    const Tensor low = torch::tensor(space.low).to(device);
    const Tensor high = torch::tensor(space.high).to(device);
    const int64_t width = std::ssize(space.low) + c10::sum_integers(space.choices);
    parts_.push_back({name, space, width, (high + low) / 2, (high - low) / 2});
    width_ += width;
    continuous.resize(width_, space.continuous() ? 1 : 0);
  }
  is_continuous_ = torch::tensor(continuous).to(device, torch::kBool);
}

Tensor ActionCodec::Encode(const Tensors& rows) const {
  std::vector<Tensor> pieces;
  for (const Part& part : parts_) {
    const auto axes = std::ssize(part.space.type.shape);
    const Tensor action = rows.at(column::Action(part.name)).unsqueeze(-1).flatten(-1 - axes);
    if (part.space.continuous()) {
      pieces.push_back((action - part.center) / part.radius.clamp_min(1e-30));
    }
    for (int64_t i = 0; i < std::ssize(part.space.choices); ++i) {
      pieces.push_back(OneHot(action.narrow(-1, i, 1), part.space.choices[i]));
    }
  }
  return Join(pieces);
}

Tensor ActionCodec::Legal(const Tensors& rows) const {
  const auto mask = rows.find(column::kActionMask);
  return mask == rows.end() ? Tensor() : Widen(mask->second != 0);
}

Tensor ActionCodec::Widen(const Tensor& mask) const {
  if (mask.size(-1) == width_) return mask;
  std::vector<Tensor> pieces;
  Shape shape = mask.sizes().vec();
  for (int64_t offset = 0; const Part& part : parts_) {
    shape.back() = part.width;
    pieces.push_back(part.space.continuous() ? mask.new_ones(shape)
                                             : mask.narrow(-1, offset, part.width));
    if (!part.space.continuous()) offset += part.width;
  }
  return torch::cat(pieces, -1);
}

Tensors ActionCodec::Decode(const Tensor& vector) const {
  Tensors columns;
  int64_t offset = 0;
  for (const Part& part : parts_) {
    Tensor action = vector.narrow(-1, std::exchange(offset, offset + part.width), part.width);
    if (part.space.continuous()) {
      action = part.center + part.radius * action.clamp(-1, 1);
    } else {
      std::vector<Tensor> choices = action.split_with_sizes(part.space.choices, -1);
      for (Tensor& choice : choices) choice = choice.argmax(-1);
      action = torch::stack(choices, -1);
    }
    Shape shape(vector.sizes().begin(), vector.sizes().end() - 1);
    shape.insert(shape.end(), part.space.type.shape.begin(), part.space.type.shape.end());
    columns[column::Action(part.name)] = action.reshape(shape);
  }
  return columns;
}

}  // namespace dreamweir::nn
