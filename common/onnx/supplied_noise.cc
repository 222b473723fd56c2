#include "common/onnx/supplied_noise.h"

#include <numbers>

#include "common/base/seeds.h"

namespace dreamweir::onnx {
namespace {

using Kind = nn::Noise::Kind;

constexpr int64_t kTableSize = 262'139;  // A prime, so that no axis of a draw repeats in step.
// The supplied number chooses among this many windows. With more, its rounding would matter.
constexpr int64_t kWindows = 256;

// Making them within a trace would not record their values.
const Tensor& TableOf(Kind kind) {
  static const std::map<Kind, Tensor> kTables = [] {
    const c10::impl::ForceDispatchKeyGuard untraced(c10::default_included_set,
                                                    c10::default_excluded_set);
    std::map<Kind, Tensor> tables;
    for (const Kind one : {Kind::kUniform, Kind::kNormal, Kind::kGumbel})
      tables[one] = nn::SeededNoise(static_cast<uint64_t>(one), 0, 1)
                        .Generate("table", one, {}, kTableSize)[0];
    return tables;
  }();
  return kTables.at(kind);
}

Tensor ToUniformNoise(const Tensor& normal) {
  constexpr double kMargin = 1e-7;
  return (((normal / std::numbers::sqrt2).erf() + 1) / 2).clamp(kMargin, 1 - kMargin);
}

}  // namespace

Tensor SuppliedNoise::Generate(std::string_view name, Kind kind, torch::IntArrayRef leading,
                               int64_t width) const {
  const int64_t repeats = c10::multiply_integers(leading);
  const int64_t supplied = widths_[std::string(name)] = repeats == 1 ? width : 1;
  const auto found = normals_.find(name);
  const Tensor normal = found == normals_.end() ? torch::zeros({rows_, supplied}) : found->second;
  Shape shape = leading.vec();
  shape.insert(shape.end(), {rows_, width});
  if (repeats == 1) {
    if (kind == Kind::kNormal) return normal.reshape(shape);
    const Tensor uniform = ToUniformNoise(normal).reshape(shape);
    return kind == Kind::kUniform ? uniform : -(-uniform.log()).log();
  }
  const Tensor window = (ToUniformNoise(normal) * kWindows + 0.5).to(torch::kInt64);
  const auto own = static_cast<int64_t>(DeriveSeed(0, name) % kTableSize);
  const Tensor places = torch::arange(repeats * width).view({repeats, 1, width}) +
                        (window * (kTableSize / kWindows) + own);
  return TableOf(kind).index_select(0, (places % kTableSize).flatten()).view(shape);
}

}  // namespace dreamweir::onnx
