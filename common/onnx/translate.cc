#include "common/onnx/translate.h"

#include <algorithm>
#include <set>

#include "common/onnx/operation.h"

namespace dreamweir::onnx {
namespace {

const Translations& AllTranslations() {
  static const Translations kAll = [] {
    Translations all = ElementTranslations();
    all.merge(AxisTranslations());
    all.merge(ShapeTranslations());
    all.merge(LayerTranslations());
    return all;
  }();
  return kAll;
}

}  // namespace

bool IsTranslatedWhole(const std::string& name) {
  static const std::set<std::string> kWhole = {
      "adaptive_avg_pool2d", "batch_norm", "flatten", "group_norm",
      "layer_norm",          "linear",     "matmul",  "max_pool1d",
      "max_pool2d",          "max_pool3d", "reshape", "unflatten"};
  return kWhole.contains(name);
}

std::map<std::string, Value> Translate(const nn::Trace& trace,
                                       const std::map<std::string, Value>& inputs,
                                       const std::vector<std::string>& outputs, Builder& builder) {
  std::vector<std::optional<Value>> values(trace.values.size());
  for (const auto& [name, value] : inputs) values[trace.inputs.at(name)] = value;
  Integers wanted;
  for (const std::string& name : outputs) wanted.push_back(trace.outputs.at(name));
  const std::vector<bool> needed = trace.Needed(wanted);
  for (const nn::Trace::Call& call : trace.calls) {
    if (std::ranges::none_of(call.results, [&](int64_t value) { return needed[value]; })) continue;
    TORCH_CHECK(AllTranslations().contains(call.name), "the policy calls aten::", call.name,
                ", for which common/onnx/translations has no ONNX");
    const Results results = AllTranslations().at(call.name)({trace, call, builder, values});
    for (size_t i = 0; i < call.results.size(); ++i) {
      const int64_t traced = call.results[i];
      if (needed[traced]) values[traced] = results.at(i).Cast(trace.values[traced].type);
    }
  }
  const nn::Trace::Call none;
  const Operation finished(trace, none, builder, values);
  std::map<std::string, Value> translated;
  for (const std::string& name : outputs)
    translated.emplace(name, finished.ValueOf(trace.outputs.at(name)));
  return translated;
}

}  // namespace dreamweir::onnx
