#include "common/agents/model_free/fused_actor.h"

#include <algorithm>

#include "common/agents/model_free/actor_critic.h"

namespace dreamweir::agents::model_free {

bool FusedActor::Handles(const Torso& torso, const nn::Mlp& trunk, const nn::ActionHead& head,
                         const NetworkConfig& network_config) {
  const InputFormat& format = network_config.format;
  const v1::ActingSpec& acting = network_config.acting;
  return !torso.has_weights() && format.frame_stack() == 1 && format.previous_width() == 0 &&
         !acting.uniform() && !acting.record_features() &&
         nn::fused::PolicyPass::Handles(trunk, head);
}

FusedActor::FusedActor(const Torso& torso, const nn::Mlp& trunk, const nn::ActionHead& head,
                       const InputFormat& format)
    : layout_(torso.encoder().layout()),
      feature_width_(torso.size()),
      format_(format),
      pass_(trunk, head),
      legal_(std::make_unique<bool[]>(pass_.width())) {}

Arrays FusedActor::Act(const Arrays& rows, const Tensors& state, ActingMode mode,
                       const nn::SeededNoise& noise) {
  const int64_t count = rows.at(column::kIsFirst).rows();
  const int64_t width = pass_.width();
  Encode(rows, count);
  variants_.resize(count);
  Arrays columns =
      ChooseVariants(rows, state, mode, noise,
                     {features_.data(), count, feature_width_, feature_width_}, variants_);
  GenerateNoise(noise, mode, count);
  Array actions({DType::kFloat32, {count, width}});
  Array parameters({DType::kFloat32, {count, pass_.parameter_width()}});
  Array log_probabilities({DType::kFloat32, {count}});
  const Array* masks = format_.spaces().has_action_mask ? &rows.at(column::kActionMask) : nullptr;
  for (int64_t first = 0; first < count; first += nn::fused::MlpPass::kRows) {
    const int64_t end = std::min(count, first + nn::fused::MlpPass::kRows);
    for (int64_t row = first; row < end; ++row) {
      pass_.SetInput(row - first, &features_[row * feature_width_],
                     masks == nullptr ? nullptr : Widen(masks->row<uint8_t>(row)), variants_[row]);
    }
    pass_.Forward(end - first);
    for (int64_t row = first; row < end; ++row) {
      pass_.Sample(row - first, &noise_[row * width], &actions.values<float>()[row * width],
                   &parameters.values<float>()[row * pass_.parameter_width()]);
    }
    std::copy_n(pass_.LogProbabilities().begin(), end - first,
                &log_probabilities.values<float>()[first]);
  }
  columns.merge(Decode(actions));
  columns.emplace(kLogProbability, std::move(log_probabilities));
  columns.emplace(kDistribution, std::move(parameters));
  if (pass_.parameter_width() > width) columns.emplace(kUnclippedAction, std::move(actions));
  format_.scaling().TrackReturn(rows, state, columns);
  return columns;
}

void FusedActor::Encode(const Arrays& rows, int64_t count) {
  const rl::ObservationNormalizer& normalizer = format_.scaling().observations();
  features_.resize(count * feature_width_);
  for (int64_t offset = 0; const nn::ObservationLayout::Vector& entry : layout_.vectors) {
    const std::string key = column::Observation(entry.name);
    const Array& column = rows.at(key);
    const int64_t width = entry.type.elements();
    values_.resize(count * width);
    for (int64_t i = 0; i < count * width; ++i) values_[i] = ElementOf(column, i);
    const bool is_normalized = normalizer.Covers(entry.name);
    if (is_normalized) normalizer.Normalize(key, values_);
    const bool is_float = is_normalized || entry.type.dtype >= DType::kFloat16;
    for (int64_t row = 0; row < count; ++row) {
      float* features = &features_[row * feature_width_ + offset];
      for (int64_t i = 0; i < width; ++i)
        features[i] = entry.Feature(static_cast<float>(values_[row * width + i]), is_float);
    }
    offset += width;
  }
}

void FusedActor::GenerateNoise(const nn::SeededNoise& noise, ActingMode mode, int64_t count) {
  using Kind = nn::Noise::Kind;
  noise_.assign(count * pass_.width(), 0);
  if (mode == ActingMode::kGreedy) return;
  for (int64_t offset = 0; const nn::ActionCodec::Part& part : format_.codec().parts()) {
    noise.Fill(column::Action(part.name), part.space.continuous() ? Kind::kNormal : Kind::kGumbel,
               part.width, &noise_[offset], pass_.width());
    offset += part.width;
  }
}

// Does what ActionCodec::Widen() does, for one row.
const bool* FusedActor::Widen(std::span<const uint8_t> mask) {
  bool* legal = legal_.get();
  for (auto given = mask.begin(); const nn::ActionCodec::Part& part : format_.codec().parts()) {
    for (int64_t i = 0; i < part.width; ++i) *legal++ = part.space.continuous() || *given++ != 0;
  }
  return legal_.get();
}

// Does what ActionCodec::Decode() does.
Arrays FusedActor::Decode(const Array& actions) const {
  const int64_t count = actions.rows();
  Arrays columns;
  for (int64_t offset = 0; const nn::ActionCodec::Part& part : format_.codec().parts()) {
    Array column(part.space.type.Times(count));
    auto value = column.values<float>().begin();
    auto choice = column.values<int64_t>().begin();
    const float* center = part.center.const_data_ptr<float>();
    const float* radius = part.radius.const_data_ptr<float>();
    for (int64_t row = 0; row < count; ++row) {
      const float* encoded = &actions.values<float>()[row * pass_.width() + offset];
      for (size_t i = 0; i < part.space.low.size(); ++i)
        *value++ = center[i] + radius[i] * std::clamp(encoded[i], -1.0f, 1.0f);
      for (const int64_t choices : part.space.choices) {
        *choice++ = std::max_element(encoded, encoded + choices) - encoded;
        encoded += choices;
      }
    }
    columns.emplace(column::Action(part.name), std::move(column));
    offset += part.width;
  }
  return columns;
}

}  // namespace dreamweir::agents::model_free
