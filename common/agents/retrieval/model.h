// The zero-shot world model: a VAE, and a memory of what followed its latents.
#pragma once

#include "common/agents/retrieval/memory.h"
#include "common/nn/core/noise.h"
#include "common/nn/distributions/action_codec.h"
#include "common/nn/layers/transposed_decoder.h"
#include "dreamweir/v1/experiment.pb.h"

namespace dreamweir::agents::retrieval {

// A VAE's posterior, each [..., latents]. As the state of a policy or a dream, it has these names.
struct Code {
  static Code From(const Tensors& state) { return {state.at("mean"), state.at("log_variance")}; }
  Tensors ToState() const { return {{"mean", mean}, {"log_variance", log_variance}}; }

  Tensor mean, log_variance;
};

class Model {
 public:
  Model(const v1::ExperimentSpec& experiment, v1::RetrievalSpec spec, const Spaces& spaces,
        torch::Device device, bool bfloat16 = false);

  // From the image column of `rows`, with any leading axes, and back to values in [0, 1].
  Code Encode(const Tensors& rows) const;
  Tensor Decode(const Tensor& latent) const;

  // The action columns as the memory keeps them, [..., width], and back for one axis in front.
  Tensor ToNumbers(const Tensors& rows) const;
  Tensors ToColumns(const Tensor& numbers) const;

  // By the spec's distance. `action` may be undefined.
  Neighbours Search(const Code& code, const Tensor& action = {}) const;
  // What followed one of the neighbours, drawn at random, under the action columns of `rows`.
  Entries Successor(const Code& code, const Tensors& rows, const nn::Noise& noise) const;

  const std::string& image_name() const { return layout_.images[0].name; }
  const v1::RetrievalSpec& spec() const { return spec_; }
  const nn::ActionCodec& actions() const { return actions_; }
  const Memory& memory() const { return memory_; }
  Memory& memory() { return memory_; }
  // The VAE's; and with those, the memory's tensors.
  const Tensors& parameters() const { return parameters_; }
  const Tensors& weights() const { return weights_; }

 private:
  v1::RetrievalSpec spec_;
  Tensors parameters_, weights_;
  nn::Scope scope_;
  nn::EncoderOptions options_;
  nn::ObservationLayout layout_;
  nn::ActionCodec actions_;
  nn::Encoder encoder_;
  nn::Layer to_code_;
  nn::TransposedDecoder decoder_;
  Memory memory_;
};

}  // namespace dreamweir::agents::retrieval
