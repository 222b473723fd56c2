// Shows the Python tests what the C++ side computes. Arrays come and go as safetensors files.
//
//   policy_probe operators                     Prints those that an encoder may call.
//   policy_probe encode ENCODER IN OUT         Gives features, losses, and the gradients of the
//                                              features times the array `incoming`, plus the
//                                              losses.
//   policy_probe train OUT ENCODER SETTING...  Writes a model after seeded updates, in one process.
//                                              ENCODER may be empty.
//   policy_probe act MODEL MODE IN OUT         Acts on rows and noise that are [steps, envs, ...].
#include <ATen/CPUGeneratorImpl.h>
#include <absl/strings/strip.h>

#include <iostream>

#include "common/agents/registry.h"
#include "common/agents/runtime/synthetic_batch.h"
#include "common/base/process.h"
#include "common/config/experiment.h"
#include "common/config/yaml/writer.h"
#include "common/data/space_proto.h"
#include "common/envs/make_env.h"
#include "common/formats/encoder_file.h"
#include "common/formats/encoder_graph.h"
#include "common/formats/safetensors.h"
#include "common/formats/weights.h"
#include "common/nn/core/device.h"
#include "common/nn/layers/user_module.h"
#include "common/onnx/supplied_noise.h"
#include "tests/support/basics.h"

namespace dreamweir {
namespace {

using test::Must;
using Arguments = std::span<const std::string>;

Arrays ReadArrays(const Path& file) { return Must(DecodeSafetensors(Must(ReadFile(file)))).arrays; }

absl::Status WriteTensors(const Path& file, const Tensors& tensors) {
  return WriteFileAtomically(file, EncodeSafetensors(nn::ToArrays(tensors), {}));
}

absl::Status Encode(Arguments files) {
  Tensors weights;
  const nn::UserModule module(nn::Scope(weights, 0), Must(EncoderFromArrays(ReadArrays(files[0]))));
  const Tensors inputs = nn::ToTensors(ReadArrays(files[1]));
  Tensors results;
  const Tensor features = module(inputs, &results);
  Tensor total = (features * inputs.at("incoming")).sum();
  for (const auto& [name, loss] : results) total = total + loss.mean();
  total.backward();
  results["features"] = features;
  for (const auto& [name, weight] : weights) {
    if (weight.grad().defined()) results["gradient/" + name] = weight.grad();
  }
  return WriteTensors(files[2], results);
}

absl::Status Train(Arguments arguments) {
  config::EnvFacts env;
  const v1::ExperimentSpec spec = Must(config::ResolveExperiment(
      {}, {arguments.begin() + 2, arguments.end()}, envs::CheckWithEnv(env)));
  if (!arguments[1].empty())
    env.spaces.encoder =
        std::make_shared<UserEncoder>(Must(EncoderFromArrays(ReadArrays(arguments[1]))));
  nn::Collective alone;
  const auto trainer = agents::MakeTrainer(spec, env.spaces, torch::kCPU, alone);
  const int64_t sequences = spec.learners().batch_size();
  at::Generator generator = at::detail::createCPUGenerator(0);
  for (uint64_t seed = 0; seed < 3; ++seed) {
    const agents::Batch batch = agents::SyntheticBatch(spec, env.spaces, *trainer, sequences, seed);
    // With a user's encoder they would all be equal, and so would a retrieval agent's memories.
    for (const auto& [name, type] : env.spaces.observations) {
      if (IsByteImage(type)) batch.rows.at(column::Observation(name)).random_(0, 256, generator);
    }
    trainer->Update(batch, nn::SeededNoise(seed, 0, sequences));
  }
  // Three updates would leave biases near 0 and scales near 1, where a fault in them goes unseen.
  for (const auto& [name, weight] : trainer->policy_weights()) {
    if (weight.requires_grad()) weight.detach().add_(torch::randn(weight.sizes(), generator), 0.1);
  }
  Weights model{.arrays = nn::ToArrays(trainer->policy_weights()),
                .settings = config::ToJson(spec),
                .spaces = SpacesToJson(env.spaces)};
  if (env.spaces.encoder != nullptr)
    model.arrays[kEncoderGraph] = GraphAsArray(env.spaces.encoder->graph);
  return WriteFileAtomically(arguments[0], EncodeWeights(model));
}

absl::Status Act(Arguments arguments) {
  const Weights model = Must(ReadWeights(arguments[0]));
  Spaces spaces = Must(SpacesFromJson(model.spaces));
  spaces.encoder = Must(FindEncoderGraph(model.arrays));
  const auto policy =
      agents::MakePolicy(Must(config::ParseStoredExperiment(model.settings, "")), spaces);
  DW_RETURN_IF_ERROR(nn::Load(model.arrays, policy->weights()));
  const auto mode =
      arguments[1] == "sample" ? agents::ActingMode::kSample : agents::ActingMode::kGreedy;

  const c10::InferenceMode inference;
  const Tensors inputs = nn::ToTensors(ReadArrays(arguments[2]));
  const int64_t envs = inputs.at(column::kReward).size(1);
  Tensors state = policy->InitialState({envs});
  std::map<std::string, std::vector<Tensor>> steps;
  for (int64_t t = 0; t < inputs.at(column::kReward).size(0); ++t) {
    Tensors rows;
    Tensors normals;
    for (const auto& [key, column] : inputs) {
      std::string_view name = key;
      (absl::ConsumePrefix(&name, "noise/") ? normals : rows).emplace(name, column[t]);
    }
    const agents::Policy::Decision decision =
        policy->Act(rows, state, mode, onnx::SuppliedNoise(normals, envs));
    state = decision.state;
    for (const auto& [name, column] : decision.columns) steps[name].push_back(column);
    for (const auto& [name, part] : state) steps["state/" + name].push_back(part);
  }
  Tensors results;
  for (const auto& [name, each] : steps) results[name] = torch::stack(each);
  return WriteTensors(arguments[3], results);
}

absl::Status Probe(const std::vector<std::string>& words) {
  nn::PrepareForCompute(/*threads=*/1, /*fused=*/true);
  const Arguments rest = Arguments(words).subspan(1);
  if (words[0] == "encode") return Encode(rest);
  if (words[0] == "train") return Train(rest);
  if (words[0] == "act") return Act(rest);
  for (const std::string_view name : EncoderOperators()) std::cout << name << '\n';
  return absl::OkStatus();
}

}  // namespace
}  // namespace dreamweir

int main(int argc, char** argv) {
  return dreamweir::ReportOutcome(
      dreamweir::CatchExceptions([&] { return dreamweir::Probe({argv + 1, argv + argc}); }));
}
