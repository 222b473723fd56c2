#include "common/agents/r2d2/q_learning.h"

namespace dreamweir::agents::r2d2 {

Tensor Rescale(const Tensor& x, double eps) {
  return x.sign() * ((x.abs() + 1).sqrt() - 1) + eps * x;
}

Tensor Unscale(const Tensor& z, double eps) {
  // The root of eps s² + s = shifted, in the form that neither cancels nor divides by eps.
  const Tensor shifted = z.abs().to(torch::kFloat64) + (1 + eps);
  const Tensor root = 2 * shifted / ((1 + 4 * eps * shifted).sqrt() + 1);
  return z.sign() * (root.square() - 1).to(z.scalar_type());
}

Tensor QTargets(const v1::R2D2Spec& spec, const rl::NStepReturns& returns, const Tensor& values) {
  const Tensor reached = values.detach().gather(0, returns.bootstrap_rows);
  return Rescale(returns.returns + returns.discounts * Unscale(reached, spec.rescale_eps()),
                 spec.rescale_eps());
}

Tensor BootstrapValues(const v1::R2D2Spec& spec, const Tensor& online, const Tensor& target) {
  return target.gather(-1, (spec.double_q() ? online : target).argmax(-1, true)).squeeze(-1);
}

Tensor QMask(const v1::R2D2Spec& spec, const Tensor& valid) {
  if (spec.whole_sequences()) return valid;
  // An episode's last row ends the mask only if a step has come before it.
  return valid & ((~valid & (valid.cumsum(0) > 0)).cumsum(0) == 0);
}

Tensor QPriorities(const v1::R2D2Spec& spec, const Tensor& errors, const Tensor& mask) {
  const Tensor sizes = errors.detach().abs() * mask;
  const Tensor mean = sizes.sum(0) / mask.sum(0).clamp_min(1);
  return mean.lerp(sizes.amax(0), spec.priority_max_share()).nan_to_num(1, 1, 1).clamp_min(1e-6);
}

}  // namespace dreamweir::agents::r2d2
