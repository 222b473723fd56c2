#include "tests/reference/upstream_model.h"

#include <regex>

namespace dreamweir::test {

v1::ExperimentSpec SpecFor(const Json& config) {
  std::vector<std::string> overrides = {"learners.batch_size=" + config.at("batch").dump(),
                                        "learners.sequence_length=" + config.at("length").dump()};
  const auto set = [&](const std::string& key, const Json& value) {
    overrides.push_back("agent.dreamer_v3." + key + "=" + value.dump());
  };
  for (const auto& [key, value] : config.items()) {
    if (!value.is_object() && v1::DreamerV3Spec::descriptor()->FindFieldByName(key) != nullptr)
      set(key, value);
  }
  for (const auto& [key, value] : config.at("layers").items()) {
    set("layers." + (key == "continue" ? "continuation" : key), value);
  }
  const Json& normalizer = config.at("return_normalizer");
  set("return_normalizer.decay", normalizer.at("decay"));
  set("return_normalizer.floor", normalizer.at("floor"));
  set("return_normalizer.low_percentile", normalizer.at("percentiles").at(0));
  set("return_normalizer.high_percentile", normalizer.at("percentiles").at(1));
  const std::map<std::string, std::string> scales = {
      {"rew", "reward"},          {"con", "continuation"}, {"dyn", "dynamics"},
      {"rep", "representation"},  {"policy", "actor"},     {"value", "critic"},
      {"repval", "replay_critic"}};
  // As upstream does, the files give every observation the same scale.
  for (const auto& [key, value] : config.at("loss_scales").items()) {
    set("loss_scales." + (scales.contains(key) ? scales.at(key) : "reconstruction"), value);
  }
  return TinySpec(overrides);
}

Spaces SpacesFor(const Json& config) {
  Spaces spaces;
  for (const auto& [name, type] : config.at("observations").items()) {
    spaces.observations[name] = {type.at("dtype") == "uint8" ? DType::kUint8 : DType::kFloat32,
                                 type.at("shape")};
  }
  const int64_t size = config.at("action").at("size");
  spaces.actions["action"] =
      config.at("action").at("type") == "discrete"
          ? ActionSpace::Discrete(size)
          : ActionSpace::Continuous(std::vector(size, -1.0f), std::vector(size, 1.0f));
  return spaces;
}

std::string UpstreamName(const std::string& ours) {
  // Applied in order. The last two turn layer/scale into the name of the layer's norm.
  static const std::vector<std::pair<std::regex, std::string>> kRules = [] {
    const std::pair<const char*, const char*> rules[] = {
        {"^encoder/vectors/", "enc/mlp"},
        {"^encoder/images/", "enc/cnn"},
        {"^rssm/embed_deter", "dyn/dynin0"},
        {"^rssm/embed_stoch", "dyn/dynin1"},
        {"^rssm/embed_action", "dyn/dynin2"},
        {"^rssm/recurrent/", "dyn/dynhid"},
        {"^rssm/gates", "dyn/dyngru"},
        {"^rssm/posterior/", "dyn/obs"},
        {"^rssm/prior/", "dyn/prior"},
        {"(obs|prior)output", "$1logit"},
        {"^decoder/vectors/", "dec/"},
        {"^decoder/outputs/(.*)/", "dec/vec/$1/pred/"},
        {"^decoder/images/from_deter", "dec/sp0"},
        {"^decoder/images/from_stoch/0", "dec/sp1"},
        {"^decoder/images/from_stoch/output", "dec/sp2"},
        {"^decoder/images/grid", "dec/sp"},
        {"^decoder/images/0", "dec/imgout"},
        {"^continuation/output", "con/head/logit"},
        {"^actor/output", "pol/head"},
        {"/output/", "/head/logits/"},
        {"^reward", "rew"},
        {"^continuation", "con"},
        {"^actor", "pol"},
        {"^critic", "val"},
        {"^slow_critic", "slowval"},
        {"^(\\w+)/(\\d+)/", "$1/mlp/linear$2/"},
        {"/weight$", "/kernel"},
        {"/scale$", "norm/scale"},
        {"linear(\\d+)norm", "norm$1"},
    };
    return std::vector<std::pair<std::regex, std::string>>(std::begin(rules), std::end(rules));
  }();
  std::string name = ours;
  for (const auto& [pattern, replacement] : kRules)
    name = std::regex_replace(name, pattern, replacement);
  if (std::smatch match; std::regex_match(name, match, std::regex(R"(decoder/images/(\d+)(.*))"))) {
    return absl::StrCat("dec/conv", std::stoi(match[1]) - 1, match[2].str());
  }
  return name;
}

Tensor InOurLayout(const Tensor& upstream) {
  if (upstream.dim() == 3) return upstream.transpose(0, 1).flatten(1);  // Blocks, side by side.
  if (upstream.dim() == 4) return upstream.permute({3, 0, 1, 2});       // A convolution.
  return upstream;
}

}  // namespace dreamweir::test
