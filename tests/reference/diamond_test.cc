// DIAMOND's networks, sampler and environment, with its own weights' names.
#include <absl/strings/str_cat.h>

#include "common/agents/diamond/network.h"
#include "common/agents/registry.h"
#include "common/config/experiment.h"
#include "common/dreams/diffusion/model.h"
#include "common/dreams/diffusion/sampler.h"
#include "common/dreams/dream.h"
#include "common/dreams/registry.h"
#include "common/formats/npy.h"
#include "common/formats/safetensors.h"
#include "common/nn/kernels/cpu/images/image_engine.h"
#include "tests/reference/cases.h"

namespace dreamweir::test {
namespace {

namespace diffusion = dreams::diffusion;

Tensor Last(const Tensor& images) { return images.movedim(-3, -1).contiguous(); }

v1::ExperimentSpec Resolve(const std::string& model, const std::string& agent = "{}") {
  return Must(config::ResolveExperiment(
      {}, {"env.id=any", "agent.diamond=" + agent, "dream.diffusion=" + model,
           "dream.diffusion.reward_end.signs=true",
           "agent.diamond.rewards={sign: true, normalize: false}"}));
}

Spaces SpacesOf(const Shape& image, ActionSpace action) {
  return {{{"image", {DType::kUint8, image}}}, {{"action", std::move(action)}}};
}

// These translate DIAMOND's own settings, as the files give them, into Dreamweir's.
Json UnetOf(const Json& config) {
  return {{"condition", config.at("cond_channels")},
          {"depths", config.at("depths")},
          {"widths", config.at("channels")},
          {"attention", config.at("attn_depths")}};
}

Json SamplerOf(const Json& config) {
  Json sampler = {{"method", config.at("order") == 1 ? "euler" : "heun"}};
  const std::map<std::string, std::string> names = {{"num_steps_denoising", "steps"},
                                                    {"sigma_min", "sigma_min"},
                                                    {"sigma_max", "sigma_max"},
                                                    {"rho", "rho"},
                                                    {"s_churn", "churn"},
                                                    {"s_tmin", "churn_min"},
                                                    {"s_tmax", "churn_max"},
                                                    {"s_noise", "churn_noise"},
                                                    {"s_cond", "context_noise"}};
  for (const auto& [name, value] : config.items()) {
    if (name != "order") sampler[names.at(name)] = value;
  }
  return sampler;
}

Json DenoiserOf(const Json& config, const Json& sampler) {
  return {{"network", UnetOf(config.at("inner_model"))},
          {"sigma_data", config.at("sigma_data")},
          {"offset_noise", config.at("sigma_offset_noise")},
          {"sampler", SamplerOf(sampler)}};
}

Json WithoutRewards(const Json& denoiser, const Json& sampler) {
  return {{"context_frames", denoiser.at("inner_model").at("num_steps_conditioning")},
          {"denoiser", DenoiserOf(denoiser, sampler)},
          {"reward_end", {{"enabled", false}}}};
}

// The file's own draws, by name.
struct GivenNoise final : nn::Noise {
  Tensor Generate(std::string_view name, Kind /*kind*/, torch::IntArrayRef /*leading*/,
                  int64_t width) const override {
    return Last(draws.at(std::string(name))).view({-1, width});
  }
  Tensors draws;
};

struct File {
  explicit File(const std::string& stem)
      : config(ReadReference(stem).at("config")),
        arrays(
            Must(DecodeSafetensors(Must(ReadFile(ReferenceFile(stem + ".safetensors"))))).arrays) {}

  Tensor Input(const std::string& name) const { return nn::View(arrays.at("input." + name)); }
  Tensor Output(const std::string& name) const { return nn::View(arrays.at("output." + name)); }
  void Expect(const std::string& name, const Tensor& got) const {
    ASSERT_EQ(got.sizes(), Output(name).sizes()) << name;
    EXPECT_LT((got - Output(name)).abs().max().item<double>(), 1e-4) << name;
  }
  void ExpectImages(const std::string& name, const Tensor& got) const {
    Expect(name, got.movedim(-1, -3));
  }
  // Returns the shape of an input's images, which the file has with their channels first.
  Shape ImageOf(const std::string& name) const {
    const Tensor images = Input(name);
    return {images.size(-2), images.size(-1), images.size(-3)};
  }

  Json config;
  Arrays arrays;
};

// With the plain engine, and the fast one for each instruction set.
void ForEachEngine(const std::function<void(nn::ImageEngine&)>& check) {
  const torch::NoGradGuard no_grad;
  for (const nn::fused::Path path : AllPaths()) {
    nn::ImageEngine plain;
    nn::fused::FastImageEngine fast;
    OnPath(path, [&] { check(path >= nn::fused::Path::kPortable ? fast : plain); });
  }
}

TEST(DiamondTest, NoiseLevels) {
  ForEachCase("diamond_schedule", NamedLike("schedule"), [](const Case& one) {
    v1::SamplerSpec spec;
    spec.set_steps(one.inputs.at("steps"));
    spec.set_sigma_min(one.Number("sigma_min"));
    spec.set_sigma_max(one.Number("sigma_max"));
    spec.set_rho(one.Number("rho"));
    one.Expect("sigmas", torch::tensor(diffusion::NoiseLevels(spec), torch::kFloat64));
  });
}

TEST(DiamondTest, Preconditioning) {
  ForEachCase("diamond_schedule", NamedLike("conditioners"), [](const Case& one) {
    v1::DenoiserSpec spec;
    spec.set_sigma_data(one.Number("sigma_data"));
    spec.set_offset_noise(one.Number("sigma_offset_noise"));
    const diffusion::Preconditioning c(spec, one.Input("sigma"));
    one.Expect("c_in", c.in);
    one.Expect("c_out", c.out);
    one.Expect("c_skip", c.skip);
    one.Expect("c_noise", c.noise);
    one.Expect("c_noise_cond", diffusion::NoiseInput(one.Input("sigma_cond")));
  });
}

TEST(DiamondTest, AdaptiveGroupNorm) {
  ForEachCase("diamond_schedule", NamedLike("adaptive_group_norm"), [](const Case& one) {
    nn::GroupNorm norm;
    norm.modulation.weight = one.Input("linear_weight");
    norm.modulation.bias = one.Input("linear_bias");
    one.Expect("y", nn::ChannelsFirst(
                        nn::ImageEngine::Normalize(norm, Last(one.Input("x")), one.Input("cond"))));
  });
}

TEST(DiamondTest, DenoiserAndEulerSampler) {
  const File file("diamond_denoiser");
  Tensors weights;
  const diffusion::Model model(
      nn::Scope(weights, 0),
      Resolve(WithoutRewards(file.config, file.config.at("sampler")).dump()).dream().diffusion(),
      SpacesOf(file.ImageOf("obs"),
               ActionSpace::Discrete(file.config.at("inner_model").at("num_actions"))));
  Must(nn::LoadWhole(file.arrays, weights));
  const diffusion::Context context =
      diffusion::History{Last(file.Input("obs")),
                         model.EncodeActions({{"action/action", file.Input("act")}})}
          .AsContext();
  const Tensor noisy = Last(file.Input("noisy"));
  const Tensor sigma = file.Input("sigma");
  GivenNoise noise;
  noise.draws["x/initial"] = file.Input("initial_noise");

  ForEachEngine([&](nn::ImageEngine& engine) {
    file.Expect("cond", model.denoiser.Condition(sigma, context));
    file.ExpectImages("model_output", model.denoiser.Network(engine, noisy, sigma, context));
    const Tensor denoised = model.denoiser.Denoise(engine, noisy, sigma, context);
    file.ExpectImages("denoised_unquantized", denoised);
    file.ExpectImages("denoised", diffusion::Quantize(denoised));
    const std::vector<Tensor> steps = Sample(model.denoiser, engine, context, noisy, noise, "x");
    file.ExpectImages("trajectory", torch::stack(steps));
    file.ExpectImages("sample", steps.back());
  });
}

TEST(DiamondTest, RewardAndEnd) {
  const File file("diamond_reward_end");
  Tensors weights;
  const int64_t memory = file.config.at("lstm_dim");
  const int64_t choices = file.config.at("num_actions");
  const Json settings = {
      {"reward_end", {{"memory_size", memory}, {"network", UnetOf(file.config)}}}};
  const diffusion::RewardEnd model(nn::Scope(weights, 0).Dotted() / "rew_end_model",
                                   Resolve(settings.dump()).dream().diffusion().reward_end(),
                                   file.ImageOf("obs"), choices);
  Must(nn::LoadWhole(file.arrays, weights));
  const Tensor frames = Last(file.Input("obs")).transpose(0, 1);
  const Tensor actions = torch::one_hot(file.Input("act").t(), choices).to(torch::kFloat32);
  const int64_t batch = actions.size(1);
  const int64_t burn_in = file.Output("burn_in_end_logits").size(1);

  ForEachEngine([&](nn::ImageEngine& engine) {
    Tensor state = torch::zeros({batch, 2 * memory});
    for (const auto& [name, first, count] : {std::tuple{"burn_in", int64_t{0}, burn_in},
                                             {"step", burn_in, actions.size(0) - burn_in}}) {
      const auto predicted =
          model(engine, frames.narrow(0, first, count + 1), actions.narrow(0, first, count),
                torch::zeros({count, batch}, torch::kBool), state);
      state = predicted.states[-1];
      file.Expect(absl::StrCat(name, "_reward_logits"), predicted.reward_logits.transpose(0, 1));
      file.Expect(absl::StrCat(name, "_end_logits"), predicted.end_logits.transpose(0, 1));
      file.Expect(absl::StrCat(name, "_h"), state.narrow(1, 0, memory).unsqueeze(0));
      file.Expect(absl::StrCat(name, "_c"), state.narrow(1, memory, memory).unsqueeze(0));
    }
  });
}

TEST(DiamondTest, ActorCritic) {
  const File file("diamond_actor_critic");
  Tensors weights;
  const int64_t memory = file.config.at("lstm_dim");
  const Json settings = {{"widths", file.config.at("channels")}, {"memory_size", memory}};
  const agents::diamond::DiamondNetwork network(nn::Scope(weights, 0),
                                                Resolve("{}", settings.dump()).agent().diamond(),
                                                file.ImageOf("obs"), file.config.at("num_actions"));
  Must(nn::LoadWhole(file.arrays, weights));
  const Tensor frames = Last(file.Input("obs")).transpose(0, 1);
  const int64_t batch = frames.size(1);
  const auto output =
      network(frames, torch::zeros({frames.size(0), batch}), torch::zeros({batch, 2 * memory}));
  file.Expect("logits", output.logits.transpose(0, 1));
  file.Expect("value", output.values.t());
  file.Expect("h", output.states[-1].narrow(1, 0, memory));
  file.Expect("c", output.states[-1].narrow(1, memory, memory));
}

// Gives a model the file's draws for each step, in place of the dream's.
class ScriptedModel final : public dreams::WorldModel {
 public:
  ScriptedModel(std::unique_ptr<WorldModel> model, const File& file)
      : model_(std::move(model)), file_(file) {}

  int64_t context_frames() const override { return model_->context_frames(); }
  torch::Device device() const override { return torch::kCPU; }
  absl::Status Load(const Arrays& weights) override { return model_->Load(weights); }
  Tensors Begin(std::span<const Spawn> spawns) override { return model_->Begin(spawns); }

  Tensors Step(const Tensors& inputs, const nn::Noise& /*noise*/, bool details) override {
    GivenNoise noise;
    noise.draws["denoiser/initial"] = file_.Input("initial_noise")[step_];
    noise.draws["upsampler/initial"] = file_.Input("upsampler_initial_noise")[step_];
    for (int i = 0; i < file_.Input("context_noise").size(1); ++i)
      noise.draws[absl::StrCat("denoiser/context/", i)] = file_.Input("context_noise")[step_][i];
    for (int i = 0; i < file_.Input("upsampler_churn_noise").size(1); ++i)
      noise.draws[absl::StrCat("upsampler/churn/", i)] =
          file_.Input("upsampler_churn_noise")[step_][i];
    ++step_;
    return model_->Step(inputs, noise, details);
  }

 private:
  std::unique_ptr<WorldModel> model_;
  const File& file_;
  int step_ = 0;
};

TEST(DiamondTest, CsgoEnvironmentFromASpawnDirectory) {
  const File file("diamond_csgo_env");
  const Json& config = file.config;
  Json settings = WithoutRewards(config.at("denoiser"), config.at("sampler"));
  settings["noised_context"] = true;
  settings["upsampling"] = config.at("upsampler").at("upsampling_factor");
  settings["upsampler"] = DenoiserOf(config.at("upsampler"), config.at("upsampler_sampler"));
  v1::ExperimentSpec spec = Resolve(settings.dump());
  const Spaces spaces =
      SpacesOf(file.ImageOf("full_res"), ActionSpace::MultiBinary(file.Input("act").size(1)));
  const TemporaryDirectory spawns;
  spec.mutable_dream()->set_spawn(spawns.path());
  Must(MakeDirectories(spawns / "0"));
  for (const std::string name : {"low_res", "full_res", "act", "next_act"})
    Must(WriteFileAtomically(spawns / "0" / (name + ".npy"),
                             EncodeNpy(file.arrays.at("input." + name))));

  const auto check = [&] {
    ScriptedModel model(dreams::MakeWorldModel(spec, spaces), file);
    Must(model.Load(file.arrays));
    dreams::Dream dream(model, spaces, dreams::InTurn(Must(ReadSpawns(spec.dream(), spaces))),
                        {.horizon = config.at("horizon"), .details = true});
    const auto image = [](const Array& bytes) { return nn::ToSigned(nn::View(bytes))[0]; };
    Arrays row = Must(dream.Reset());
    for (int context = 1; context < model.context_frames(); ++context) row = Must(dream.Step(row));
    file.ExpectImages("reset_obs", image(row.at("observation/image")));

    std::vector<Tensor> frames, small_frames, truncated;
    for (int step = 0; step < file.Output("obs").size(0); ++step) {
      row = Must(dream.Step(SliceRows(dream.spawn(0).recorded_actions, step, 1)));
      frames.push_back(image(row.at("observation/image")));
      small_frames.push_back(image(dream.details().at("detail/small_frame")));
      truncated.push_back(
          (nn::View(row.at(column::kIsLast)) - nn::View(row.at(column::kIsTerminal)))[0]);
    }
    file.ExpectImages("obs", torch::stack(frames));
    file.ExpectImages("low_res", torch::stack(small_frames));
    file.Expect("truncated", torch::stack(truncated));
  };
  for (const nn::fused::Path path : AllPaths()) OnPath(path, check);
}

TEST(DiamondTest, ThePublishedModelsHaveExactlyTheListedTensors) {
  const Json cases = ReadReference("diamond_checkpoint_layout").at("cases");
  for (const Json& one : cases) {
    const bool atari = one.at("name") == "atari";
    const v1::ExperimentSpec spec = Resolve(atari ? "{}" : R"({
        noised_context: true, upsampling: 5, upsampler: {}, reward_end: {enabled: false},
        denoiser: {network: {condition: 2048, widths: [128, 256, 512, 1024], attention: [0, 0, 1, 1]}}})");
    const Json& inputs = one.at("inputs");
    const Shape image = inputs.at(atari ? "image" : "full_res");
    const int64_t actions = inputs.at("num_actions");
    const Spaces spaces =
        SpacesOf({image[1], image[2], image[0]},
                 atari ? ActionSpace::Discrete(actions) : ActionSpace::MultiBinary(actions));
    Tensors weights;
    const diffusion::Model model(nn::Scope(weights, 0, torch::kMeta), spec.dream().diffusion(),
                                 spaces);
    if (atari) weights.merge(Tensors(agents::MakePolicy(spec, spaces)->weights()));
    Json shapes;
    for (const auto& [name, weight] : weights) shapes[name] = weight.sizes().vec();
    EXPECT_EQ(Json::diff(shapes, one.at("expected").at("shapes")), Json::array()) << one.at("name");
  }
  EXPECT_EQ(cases.size(), 2);
}

}  // namespace
}  // namespace dreamweir::test
