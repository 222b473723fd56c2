#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

#include <cstdint>
#include <vector>

#include "common/nn/core/tensors.h"
#include "dreamweir/v1/encoder.pb.h"

namespace dreamweir::nn {

// Makes the calls of an exported graph through LibTorch's dispatcher, as C++ code would. Autograd,
// any device and the capture of CUDA graphs therefore work as usual.
class Interpreter {
 public:
  // Prepares the calls that the values `outputs` depend on. With `bfloat16`, products round their
  // operands, and all else stays float32. Throws if the graph does not fit this LibTorch.
  Interpreter(const v1::EncoderGraph& graph, std::vector<int> outputs, torch::Device device,
              bool bfloat16);

  // Returns the outputs for `values`: the graph's inputs, of `rows` rows, and then its weights.
  std::vector<Tensor> operator()(std::vector<Tensor> values, int64_t rows) const;

 private:
  struct Step {
    c10::OperatorHandle op;
    torch::jit::Stack arguments;
    // These arguments, by position, are tensors or depend on the number of rows.
    std::vector<std::pair<size_t, v1::AtenArgument>> varying;
    int first_result;
    int results;
    bool rounds;
    std::vector<int> last_reads;  // No later step needs these values.
  };

  static Step Prepare(const v1::AtenCall& call, int first_result, torch::Device device,
                      bool bfloat16);
  static void Run(const Step& step, int64_t rows, std::vector<Tensor>& values);

  std::vector<Step> steps_;
  std::vector<int> outputs_;
  int value_count_;
};

}  // namespace dreamweir::nn
