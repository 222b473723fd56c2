#include "common/agents/sac/fused_update.h"

#include <cmath>
#include <numbers>

#include "common/nn/kernels/arithmetic.h"
#include "common/nn/kernels/dispatch.h"

namespace dreamweir::agents::sac {
namespace {

using nn::fused::AsMatrix;
using nn::fused::ForLanes;
using nn::fused::ForRowsInOrder;

float DeviationShare(float output) {
  return nn::fused::Sigmoid(output + static_cast<float>(kDeviationOffset));
}

float LogDeviationAt(float share) {
  return static_cast<float>(kLeastLogDeviation) + static_cast<float>(kLogDeviationSpan) * share;
}

}  // namespace

FusedUpdate::FusedUpdate(const Network& actor, const Critics& critics, const Critics& targets,
                         const v1::SacSpec& spec, int64_t rows)
    : actor_(actor, rows),
      critics_{{{critics[0], rows}, {critics[1], rows}}},
      targets_{{{targets[0], rows}, {targets[1], rows}}},
      log_probabilities_(rows) {
  const Tensor atoms = torch::linspace(-spec.value_range(), spec.value_range(), spec.bins());
  atoms_.assign(atoms.data_ptr<float>(), atoms.data_ptr<float>() + atoms.numel());
}

Tensor FusedUpdate::Sample(const Tensor& hidden, const Tensor& state, const Tensor& noise) {
  actor_input_ = hidden.contiguous();
  actor_outputs_ = actor_.Forward(AsMatrix(actor_input_));
  Tensor input = torch::cat({state, noise}, -1);
  const int64_t width = noise.size(-1);
  const Matrix actions = AsMatrix(input).Columns(state.size(-1), width);
  const float constant =
      0.5f * std::log(2 * std::numbers::pi_v<float>) + 2 * std::numbers::ln2_v<float>;
  for (int64_t row = 0; row < actions.rows; ++row) {
    float sum = 0;
    for (int64_t i = 0; i < width; ++i) {
      const float unit = actions[row][i];
      const float log_deviation = LogDeviationAt(DeviationShare(actor_outputs_[row][width + i]));
      const float draw = actor_outputs_[row][i] + nn::fused::Exp(log_deviation) * unit;
      const float size = std::abs(draw);
      sum += 2 * (size + nn::fused::Log(1 + nn::fused::Exp(-2 * size))) - 0.5f * unit * unit -
             log_deviation - constant;
      actions[row][i] = nn::fused::Tanh(draw);
    }
    log_probabilities_[row] = sum;
  }
  return input;
}

std::vector<float> FusedUpdate::Means(Matrix outputs, Matrix targets, const float* weights,
                                      double* loss) const {
  std::vector<float> means(outputs.rows);
  const int64_t bins = outputs.columns;
  const float* const atoms = atoms_.data();
  ForRowsInOrder(0, outputs.rows, [&](int64_t row) DW_INLINE {
    float* const own = outputs[row];
    if (bins == 1) {
      means[row] = own[0];
      if (loss != nullptr)
        *loss += weights[row] * (own[0] - targets[row][0]) * (own[0] - targets[row][0]) / 2;
      return;
    }
    const float largest = nn::fused::Maximum(own, bins);
    float matched = 0, total = 0, moment = 0;
    if (loss != nullptr) {
      const float* const wanted = targets[row];
      ForLanes(0, bins, [&](int64_t i) DW_INLINE {
        nn::fused::Accumulate(matched, wanted[i] * (own[i] - largest));
      });
    }
    ForLanes(0, bins, [&](int64_t i) DW_INLINE {
      own[i] = nn::fused::Exp(own[i] - largest);
      nn::fused::Accumulate(total, own[i]);
      nn::fused::Accumulate(moment, own[i] * atoms[i]);
    });
    ForLanes(0, bins, [own, scale = 1 / total](int64_t i) DW_INLINE { own[i] *= scale; });
    means[row] = moment / total;
    if (loss != nullptr) *loss += weights[row] * (nn::fused::Log(total) - matched);
  });
  return means;
}

Tensor FusedUpdate::Targets(const Steps& steps, float temperature) {
  const Tensor input = Sample(steps.next_hidden, steps.next_state, steps.next_noise);
  const Matrix outputs[] = {targets_[0].Forward(AsMatrix(input)),
                            targets_[1].Forward(AsMatrix(input))};
  const std::vector<float> means[] = {Means(outputs[0]), Means(outputs[1])};
  const int64_t bins = std::ssize(atoms_);
  const auto last = static_cast<float>(bins - 1);
  const float density = last / (atoms_.back() - atoms_.front());
  Tensor result = torch::zeros({outputs[0].rows, bins});
  const Matrix targets = AsMatrix(result);
  const float* const returns = steps.returns.data_ptr<float>();
  const float* const discounts = steps.discounts.data_ptr<float>();
  for (int64_t row = 0; row < targets.rows; ++row) {
    const int lower = means[0][row] <= means[1][row] ? 0 : 1;
    const float shift = returns[row] - discounts[row] * temperature * log_probabilities_[row];
    if (bins == 1 || !std::isfinite(shift)) {
      targets[row][0] = shift + discounts[row] * means[lower][row];
      continue;
    }
    for (int64_t i = 0; i < bins; ++i) {
      const float place =
          std::clamp((shift + discounts[row] * atoms_[i] - atoms_[0]) * density, 0.0f, last);
      const int64_t below = std::min(static_cast<int64_t>(place), bins - 2);
      const float mass = outputs[lower][row][i];
      const float above = mass * (place - static_cast<float>(below));
      targets[row][below] += mass - above;
      targets[row][below + 1] += above;
    }
  }
  return result;
}

double FusedUpdate::TrainCritics(const Steps& steps, const Tensor& targets) {
  const Tensor input = torch::cat({steps.state, steps.actions}, -1);
  const Matrix wanted = AsMatrix(targets);
  const float* const weights = steps.weights.data_ptr<float>();
  double loss = 0;
  for (NetworkPass& critic : critics_) {
    const Matrix outputs = critic.Forward(AsMatrix(input));
    const Matrix gradient = critic.output_gradient();
    Means(outputs, wanted, weights, &loss);
    ForRowsInOrder(0, outputs.rows, [=](int64_t row) DW_INLINE {
      ForLanes(0, outputs.columns, [=](int64_t i) DW_INLINE {
        gradient[row][i] = weights[row] * (outputs[row][i] - wanted[row][i]);
      });
    });
    critic.Backward();
  }
  return loss;
}

double FusedUpdate::TrainActor(const Steps& steps, float temperature) {
  const Tensor input = Sample(steps.hidden, steps.state, steps.noise);
  const Matrix outputs[] = {critics_[0].Forward(AsMatrix(input)),
                            critics_[1].Forward(AsMatrix(input))};
  const std::vector<float> means[] = {Means(outputs[0]), Means(outputs[1])};
  const float* const weights = steps.weights.data_ptr<float>();
  const float* const atoms = atoms_.data();
  const Tensor action_slopes = torch::zeros_like(steps.noise);
  double value = 0;
  for (int index = 0; index < 2; ++index) {
    const Matrix gradient = critics_[index].output_gradient();
    ForRowsInOrder(0, gradient.rows, [&](int64_t row) DW_INLINE {
      const float mean = means[index][row];
      const float weight = (means[0][row] <= means[1][row]) == (index == 0) ? weights[row] : 0;
      const float* const masses = outputs[index][row];
      float* const own = gradient[row];
      value += weight * mean;
      ForLanes(0, gradient.columns,
               [=](int64_t i) DW_INLINE { own[i] = -weight * masses[i] * (atoms[i] - mean); });
      if (gradient.columns == 1) own[0] = -weight;
    });
    critics_[index].BackwardToInput(AsMatrix(action_slopes));
  }

  const Matrix slopes = AsMatrix(action_slopes);
  const Matrix noise = AsMatrix(steps.noise);
  const Matrix actions = AsMatrix(input).Columns(steps.state.size(-1), slopes.columns);
  const Matrix gradient = actor_.output_gradient();
  for (int64_t row = 0; row < slopes.rows; ++row) {
    const float entropy_weight = weights[row] * temperature;
    for (int64_t i = 0; i < slopes.columns; ++i) {
      const float action = actions[row][i];
      const float share = DeviationShare(actor_outputs_[row][slopes.columns + i]);
      const float of_draw = slopes[row][i] * (1 - action * action) + entropy_weight * 2 * action;
      const float of_log_deviation =
          of_draw * nn::fused::Exp(LogDeviationAt(share)) * noise[row][i] - entropy_weight;
      gradient[row][i] = of_draw;
      gradient[row][slopes.columns + i] =
          of_log_deviation * static_cast<float>(kLogDeviationSpan) * share * (1 - share);
    }
  }
  actor_.Backward();
  return value;
}

Tensors FusedUpdate::WriteGradients(const Steps& steps, const Tensor& log_temperature,
                                    double target_entropy) {
  const torch::NoGradGuard no_grad;
  const float temperature = std::exp(*log_temperature.data_ptr<float>());
  const double critics_loss = TrainCritics(steps, Targets(steps, temperature));
  const double value = TrainActor(steps, temperature);
  const float* const weights = steps.weights.data_ptr<float>();
  double entropy = 0, total_weight = 0;
  for (size_t row = 0; row < log_probabilities_.size(); ++row) {
    entropy -= weights[row] * log_probabilities_[row];
    total_weight += weights[row];
  }
  const double actor_loss = -temperature * entropy - value;
  const double temperature_loss = temperature * (entropy - total_weight * target_entropy);
  log_temperature.grad().fill_(temperature_loss);
  Tensors metrics;
  for (const auto& [name, number] : {std::pair{"loss/q", critics_loss},
                                     {"loss/policy", actor_loss},
                                     {"loss/temperature", temperature_loss},
                                     {"loss/total", critics_loss + actor_loss + temperature_loss},
                                     {"value", value},
                                     {"policy_entropy", entropy}})
    metrics[name] = torch::scalar_tensor(number);
  return metrics;
}

}  // namespace dreamweir::agents::sac
