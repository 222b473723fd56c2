#include "common/onnx/policy_model.h"

#include <absl/strings/strip.h>

#include <nlohmann/json.hpp>
#include <set>

#include "common/data/user_encoder.h"
#include "common/onnx/raw_spaces.h"
#include "common/onnx/supplied_noise.h"
#include "common/onnx/translate.h"

namespace dreamweir::onnx {
namespace {

// The traced inputs and outputs are columns, and the parts of these two.
constexpr char kState[] = "state/", kNoise[] = "noise/";

Tensors Within(std::string_view prefix, const Tensors& all) {
  Tensors part;
  for (const auto& [name, tensor] : all) {
    if (name.starts_with(prefix)) part[name.substr(prefix.size())] = tensor;
  }
  return part;
}

// Shows a policy as one function of named tensors.
class ActingStep {
 public:
  ActingStep(const agents::Policy& policy, Spaces spaces, agents::ActingMode mode,
             Audience audience)
      : policy_(policy), spaces_(std::move(spaces)), mode_(mode) {
    if (audience == Audience::kPythonPackage) {
      spaces_.layout.clear();
      spaces_.has_action_mask = CountChoices(spaces_) > 0;
    } else if (const auto shown = spaces_.observations.find(column::kActionMask);
               shown != spaces_.observations.end()) {
      shows_mask_ = spaces_.has_action_mask && spaces_.actions.size() == 1 &&
                    shown->second.elements() == CountChoices(spaces_);
    }
    raw_.emplace(spaces_);
    const c10::InferenceMode inference;
    const SuppliedNoise noise({}, 1);
    policy.Act(nn::ToTensors(ExampleRows(spaces_, 1)), policy.InitialState({1}), mode, noise);
    draws_ = noise.widths();
  }

  Tensors Inputs(int64_t rows) const {
    const Tensors columns = nn::ToTensors(ExampleRows(spaces_, rows));
    Tensors inputs = {{column::kReward, torch::zeros(rows)},
                      {column::kIsFirst, torch::ones(rows, torch::kBool)}};
    for (const auto& [name, type] : spaces_.observations) {
      const std::string key = column::Observation(name);
      inputs[key] = raw_.value().ExampleOf(name, columns.at(key));
    }
    if (spaces_.has_action_mask) inputs[column::kActionMask] = columns.at(column::kActionMask) != 0;
    for (const auto& [name, state] : policy_.InitialState({rows}))
      inputs[kState + name] = state.clone();
    for (const auto& [name, width] : draws_) inputs[kNoise + name] = torch::zeros({rows, width});
    return inputs;
  }

  Tensors operator()(const Tensors& inputs) const {
    const Tensor& reward = inputs.at(column::kReward);
    Tensors rows = {{column::kReward, reward},
                    {column::kIsFirst, inputs.at(column::kIsFirst).to(torch::kUInt8)}};
    for (const char* flag : {column::kIsLast, column::kIsTerminal})
      rows[flag] = torch::zeros_like(reward, torch::kUInt8);
    for (const auto& [name, raw] : Within(column::Observation(""), inputs))
      rows[column::Observation(name)] = raw_.value().ToColumn(name, raw);
    if (spaces_.has_action_mask) {
      const Tensor& mask =
          inputs.at(shows_mask_ ? column::Observation(column::kActionMask) : column::kActionMask);
      rows[column::kActionMask] = (mask != 0).reshape({reward.size(0), -1}).to(torch::kUInt8);
    }
    const agents::Policy::Decision decision = policy_.Act(
        rows, Within(kState, inputs), mode_, SuppliedNoise(Within(kNoise, inputs), reward.size(0)));
    Tensors outputs;
    for (const auto& [name, space] : spaces_.actions) {
      const std::string key = column::Action(name);
      outputs[key] = raw_.value().FromColumn(name, decision.columns.at(key));
    }
    for (const auto& [name, state] : decision.state) outputs[kState + name] = state;
    return outputs;
  }

 private:
  const agents::Policy& policy_;
  Spaces spaces_;
  agents::ActingMode mode_;
  bool shows_mask_ = false;  // The mask is one of the observations, and needs no input of its own.
  std::optional<RawSpaces> raw_;
  std::map<std::string, int64_t> draws_;
};

// Lists the observations, and whatever else the actions depend on, now or through a later state.
struct Ports {
  explicit Ports(const nn::Trace& trace) {
    for (const auto& [name, value] : trace.outputs) {
      if (!name.starts_with(kState)) outputs.push_back(name);
    }
    std::vector<bool> needed;
    for (size_t known = 0; known < outputs.size();) {
      Integers wanted;
      for (const std::string& name : outputs) wanted.push_back(trace.outputs.at(name));
      needed = trace.Needed(wanted);
      known = outputs.size();
      for (const auto& [name, value] : trace.inputs) {
        if (name.starts_with(kState) && needed[value] && std::ranges::count(outputs, name) == 0)
          outputs.push_back(name);
      }
    }
    for (const auto& [name, value] : trace.inputs) {
      if (name.starts_with(column::Observation(""))) {
        observations.push_back(name);
      } else if (needed[value]) {
        (name.starts_with(kNoise) ? draws : other_inputs).push_back(name);
      }
    }
  }

  std::vector<std::string> observations, other_inputs, draws, outputs;
};

// Gives each input and output its name in the model. One that is taken gets underscores after it.
class PortNames {
 public:
  explicit PortNames(Audience audience) : keeps_columns_(audience == Audience::kPythonPackage) {}

  std::string operator()(std::string_view traced) {
    if (!keeps_columns_ && !absl::ConsumePrefix(&traced, column::Observation("")))
      absl::ConsumePrefix(&traced, column::Action(""));
    std::string name(traced);
    while (!taken_.insert(name).second) name += '_';
    return name;
  }

 private:
  bool keeps_columns_;
  std::set<std::string> taken_;
};

}  // namespace

v1::OnnxModel ModelOf(const agents::Policy& policy, const Spaces& spaces, agents::ActingMode mode,
                      Audience audience) {
  const ActingStep step(policy, spaces, mode, audience);
  const nn::Trace trace = nn::MakeTrace(
      step, {[&](int64_t rows) { return step.Inputs(rows); }, policy.weights(), IsTranslatedWhole});
  const Ports ports(trace);
  const auto input_of = [&](const std::string& name) {
    return trace.values[trace.inputs.at(name)];
  };

  Builder builder(/*embeds_weights=*/audience == Audience::kAnyRuntime);
  PortNames name_of(audience);
  std::map<std::string, Value> inputs;
  for (const auto& names : {ports.observations, ports.other_inputs}) {
    for (const std::string& name : names)
      inputs.emplace(name, builder.Input(name_of(name), input_of(name).type, input_of(name).shape));
  }
  nlohmann::json parts = nlohmann::json::array();
  int64_t width = 0;
  for (const std::string& name : ports.draws) width += input_of(name).shape[1].constant;
  if (width > 0) {
    const Value noise = builder.Input(name_of("noise"), Type::Float, {{0, 1}, {width}});
    for (int64_t begin = 0; const std::string& name : ports.draws) {
      const int64_t own = input_of(name).shape[1].constant;
      inputs.emplace(name, noise.Slice(1, {begin}, {begin + own}));
      parts.push_back({absl::StripPrefix(name, kNoise), own});
      begin += own;
    }
  }
  for (const auto& [name, value] : Translate(trace, inputs, ports.outputs, builder)) {
    builder.Output(name_of(name.starts_with(kState) ? "next_" + inputs.at(name).name : name), value,
                   trace.values[trace.outputs.at(name)].shape);
  }
  v1::OnnxModel model = std::move(builder).Finish();
  v1::OnnxModel::Property& noise = *model.add_metadata();
  noise.set_key("noise");
  noise.set_value(parts.dump());
  return model;
}

}  // namespace dreamweir::onnx
