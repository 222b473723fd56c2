#include "common/agents/dreamer/training/representation.h"

namespace dreamweir::agents::dreamer {
namespace {

// Sums `own` over the ranks. Its gradient is multiplied by their number, since gradients are
// averaged afterwards.
Tensor SumOverRanks(const Tensor& own, nn::Collective& ranks) {
  if (ranks.size() == 1) return own;
  const Tensor sum = nn::Clone(own);
  ranks.AllReduce(sum);
  return own.requires_grad() ? sum + (own - own.detach()) * ranks.size() : sum;
}

class Reconstruction final : public Representation {
 public:
  void AddLosses(const Model& model, const Inputs& inputs, nn::Collective& /*ranks*/,
                 Observed& observed) const override {
    const Decoder& decoder = model.decoder.value();
    observed.reconstructions = decoder(inputs.deter, inputs.stoch);
    observed.reconstruction_losses = decoder.Losses(observed.reconstructions, inputs.rows);
  }
};

// This is the loss of R2-Dreamer (arXiv 2603.18202).
class BarlowTwins final : public Representation {
 public:
  void AddLosses(const Model& model, const Inputs& inputs, nn::Collective& ranks,
                 Observed& observed) const override {
    const auto as_rows = [](const Tensor& x) { return x.flatten(0, 1).to(torch::kFloat32); };
    const Tensor targets = as_rows(observed.tokens.detach());
    const Tensor mask = inputs.loss_mask.defined() ? as_rows(inputs.loss_mask.unsqueeze(-1))
                                                   : targets.new_ones({targets.size(0), 1});
    observed.barlow_loss = BarlowTwinsLoss(as_rows(model.projector(observed.features)), targets,
                                           mask, model.recipe.barlow.value().redundancy(), ranks);
    if (const std::optional<Decoder>& probe = model.decoder) {
      observed.reconstructions = (*probe)(inputs.deter.detach(), inputs.stoch.detach());
      observed.probe_losses = probe->Losses(observed.reconstructions, inputs.rows);
    }
  }
};

}  // namespace

const Representation& RepresentationOf(const Recipe& recipe) {
  static const Reconstruction kReconstruction;
  static const BarlowTwins kBarlowTwins;
  if (recipe.barlow) return kBarlowTwins;
  return kReconstruction;
}

Tensor BarlowTwinsLoss(const Tensor& projected, const Tensor& targets, const Tensor& mask,
                       double redundancy, nn::Collective& ranks) {
  const Tensor count = SumOverRanks(mask.sum(), ranks).clamp_min(2);
  // Centred columns sum to 0, so the mean has no part in the gradient.
  const auto centre = [&](const Tensor& x) {
    return (x - SumOverRanks((x.detach() * mask).sum(0), ranks) / count) * mask;
  };
  // The constant keeps the gradient finite for a column that does not vary.
  const auto deviation = [&](const Tensor& centred) {
    return (SumOverRanks(centred.square().sum(0), ranks) / (count - 1) + 1e-12).sqrt();
  };
  const Tensor first = centre(projected);
  const Tensor second = centre(targets);
  const Tensor correlations = SumOverRanks(first.t().mm(second / deviation(second)), ranks) /
                              (deviation(first) * count).unsqueeze(1);
  const Tensor diagonal = correlations.diagonal();
  return (1 - diagonal).square().sum() +
         redundancy * (correlations.square().sum() - diagonal.square().sum());
}

}  // namespace dreamweir::agents::dreamer
