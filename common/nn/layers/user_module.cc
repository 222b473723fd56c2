#include "common/nn/layers/user_module.h"

#include "common/data/array_proto.h"
#include "common/data/user_encoder.h"
#include "common/nn/graphs/interpreter.h"

namespace dreamweir::nn {

UserModule::UserModule(const Scope& scope, const UserEncoder& encoder)
    : size_(encoder.graph.feature_count()) {
  const v1::EncoderGraph& graph = encoder.graph;
  std::vector<int> outputs = {graph.features()};
  features_ = std::make_shared<Interpreter>(graph, outputs, scope.device(), scope.bfloat16());
  // All ranks must make their calls in the same order.
  for (const auto& [name, value] :
       std::map<std::string, int>(graph.losses().begin(), graph.losses().end())) {
    loss_names_.push_back(name);
    outputs.push_back(value);
  }
  with_losses_ = std::make_shared<Interpreter>(graph, outputs, scope.device(), scope.bfloat16());
  for (const v1::EncoderInput& input : graph.inputs()) observations_.push_back(input.name());
  for (const v1::EncoderWeight& weight : graph.weights()) {
    const ArrayType type = DeclaredTypeOf(weight.type());
    const auto given = encoder.weights.find(weight.name());
    weights_.push_back(scope.Copy(weight.name(),
                                  given == encoder.weights.end()
                                      ? torch::zeros(type.shape, ToScalarType(type.dtype))
                                      : View(given->second),
                                  weight.trainable()));
  }
}

Tensor UserModule::operator()(const Tensors& rows, Tensors* losses) const {
  std::vector<Tensor> values;
  values.reserve(observations_.size() + weights_.size());
  for (const std::string& name : observations_)
    values.push_back(rows.at(column::Observation(name)).flatten(0, 1));
  values.insert(values.end(), weights_.begin(), weights_.end());
  const Tensor& first = rows.at(column::Observation(observations_[0]));
  const int64_t steps = first.size(0);
  const int64_t count = first.size(1);
  const std::vector<Tensor> outputs =
      (*(losses == nullptr ? features_ : with_losses_))(std::move(values), steps * count);
  for (size_t i = 1; losses != nullptr && i < outputs.size(); ++i)
    (*losses)[loss_names_[i - 1]] = outputs[i].reshape({steps, count});
  return outputs[0].reshape({steps, count, size_}).contiguous();
}

}  // namespace dreamweir::nn
