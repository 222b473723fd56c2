#include "common/agents/model_free/pixel_control.h"

#include "common/agents/model_free/rules.h"
#include "common/config/schema/parts.h"

namespace dreamweir::agents::model_free {
namespace {

constexpr int64_t kGridDepth = 16;
constexpr int64_t kKernel = 3;

}  // namespace

PixelTask::PixelTask(const v1::ExperimentSpec& spec, const Spaces& spaces)
    : spec_(config::PartOf<v1::PixelControlSpec>(spec)) {
  if (!enabled()) return;
  const PixelWindow window = FindPixelWindow(spec, spaces).value();
  column_ = column::Observation(window.observation);
  crop_ = window.crop;
}

Tensor PixelTask::Returns(const Tensors& rows) const {
  return rl::ComputePixelControl(rows.at(column_), rows.at(column::kIsLast), crop_, spec_.cell(),
                                 spec_.discount())
      .returns;
}

PixelHead::PixelHead(const nn::Scope& scope, const NetworkConfig& network_config, int64_t in)
    : task_(network_config.spec, network_config.format.spaces()) {
  if (!task_.enabled()) return;
  std::vector<float> means;
  for (const nn::ActionCodec::Part& part : network_config.format.codec().parts()) {
    means.resize(means.size() + part.space.low.size());
    for (const int64_t choices : part.space.choices)
      means.insert(means.end(), choices, 1.0f / static_cast<float>(choices));
  }
  centring_ = torch::tensor(means).to(scope.device());
  const int64_t side = (task_.cells() + 1) / 2;
  grid_ = nn::Layer::Hidden(scope / "pixel_control" / "grid", in, side * side * kGridDepth,
                            network_config.network.norm_eps());
  output_.emplace(scope / "pixel_control" / "output", kGridDepth, 1 + centring_.numel(), kKernel);
}

void PixelHead::AddLoss(const Tensor& hidden, const Tensor& actions, const Tensor& returns,
                        Loss& loss) const {
  if (!output_) return;
  const int64_t cells = task_.cells();
  const int64_t side = (cells + 1) / 2;
  const Tensor maps = output_->UpsampleConv(grid_(hidden).view({-1, side, side, kGridDepth}))
                          .narrow(1, 0, cells)
                          .narrow(2, 0, cells)
                          .unflatten(0, {hidden.size(0), hidden.size(1)});
  const Tensor mixture = torch::constant_pad_nd(actions - centring_, {1, 0}, 1);
  const Tensor q = (maps * mixture.unsqueeze(2).unsqueeze(2)).sum(-1);
  loss.Add("loss/pixel_control", task_.scale(), (q - returns).square().sum({2, 3}) / 2);
}

}  // namespace dreamweir::agents::model_free
