#include "common/agents/sac/values.h"

namespace dreamweir::agents::sac {

Values::Values(const v1::SacSpec& spec, torch::Device device)
    : range_(spec.value_range()),
      atoms_(torch::linspace(-range_, range_, spec.bins()).to(device)) {}

Tensor Values::Mean(const Tensor& outputs) const {
  return has_atoms() ? (outputs.softmax(-1) * atoms_).sum(-1) : outputs.squeeze(-1);
}

Tensor Values::Target(const Tensor& first, const Tensor& second, const Tensor& shift,
                      const Tensor& discounts) const {
  if (!has_atoms()) return shift + discounts * first.minimum(second).squeeze(-1);
  const Tensor one = first.softmax(-1);
  const Tensor other = second.softmax(-1);
  const Tensor masses = torch::where(((one - other) * atoms_).sum(-1, true) <= 0, one, other);
  const auto last = static_cast<double>(atoms_.numel() - 1);
  const double density = last / (2 * range_);
  const Tensor places = torch::addcmul(((shift + range_) * density).unsqueeze(-1),
                                       (discounts * density).unsqueeze(-1), atoms_)
                            .clamp_(0, last);
  // A NaN must reach the loss, and not an index.
  const Tensor below = places.nan_to_num().floor_().clamp_max_(last - 1);
  const Tensor above_share = masses * (places - below);
  const Tensor index = below.to(torch::kInt64);
  return torch::zeros_like(masses)
      .scatter_add_(-1, index, masses - above_share)
      .scatter_add_(-1, index + 1, above_share);
}

Tensor Values::Loss(const Tensor& outputs, const Tensor& target) const {
  if (!has_atoms()) return (outputs.squeeze(-1) - target).square() / 2;
  return -(outputs.log_softmax(-1) * target).sum(-1);
}

}  // namespace dreamweir::agents::sac
