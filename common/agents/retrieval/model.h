// The zero-shot world model: a VAE, and a memory of what followed each of its latents.
#pragma once

#include "common/agents/retrieval/memory.h"
#include "common/nn/core/noise.h"
#include "common/nn/distributions/action_codec.h"
#include "common/nn/layers/transposed_decoder.h"
#include "dreamweir/v1/experiment.pb.h"

namespace dreamweir::agents::retrieval {

// Holds the VAE's posterior, each tensor [..., latents]. ToState() and From() convert it to and
// from the state of a policy or a dream.
struct Code {
  static Code From(const Tensors& state) { return {state.at("mean"), state.at("log_variance")}; }
  Tensors ToState() const { return {{"mean", mean}, {"log_variance", log_variance}}; }

  Tensor mean, log_variance;
};

class Model {
 public:
  Model(const v1::ExperimentSpec& experiment, v1::RetrievalSpec spec, const Spaces& spaces,
        torch::Device device, bool bfloat16 = false);

  // Encode() reads the image column of `rows`, with any leading axes. Decode() returns images with
  // values in [0, 1].
  // `losses` is as for nn::Encoder.
  Code Encode(const Tensors& rows, Tensors* losses = nullptr) const;
  Tensor Decode(const Tensor& latent) const;

  // ToNumbers() joins the action columns as the memory stores them: floats, [..., width], without
  // one-hot encoding. ToColumns() inverts it, for exactly one leading axis.
  Tensor ToNumbers(const Tensors& rows) const;
  Tensors ToColumns(const Tensor& numbers) const;

  // Returns the nearest entries by the spec's distance: one for "kl", and otherwise the spec's
  // number of neighbours. `action` may be undefined.
  Neighbours Search(const Code& code, const Tensor& action = {}) const;
  // Returns the successor of a randomly chosen neighbour of `code`. If the spec has match_actions,
  // the search uses the action columns of `rows`.
  Entries Successor(const Code& code, const Tensors& rows, const nn::Noise& noise) const;

  const std::string& image_name() const { return layout_.images[0].name; }
  const v1::RetrievalSpec& spec() const { return spec_; }
  const nn::ActionCodec& actions() const { return actions_; }
  const Memory& memory() const { return memory_; }
  Memory& memory() { return memory_; }
  // parameters() returns the VAE's tensors, and weights() returns those and the memory's.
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
