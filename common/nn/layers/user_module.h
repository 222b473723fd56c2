#pragma once

#include <memory>
#include <string>
#include <vector>

#include "common/data/space.h"
#include "common/nn/core/parameters.h"

namespace dreamweir::nn {

class Interpreter;

// Runs a user's exported PyTorch module on weights that belong to a scope, like any layer's.
class UserModule {
 public:
  // Without the encoder's own weights, these start as zeros, and must be loaded.
  UserModule(const Scope& scope, const UserEncoder& encoder);

  // Returns the features of the observation columns of `rows`, [T, B, size()]. If `losses` is not
  // null, it gets the module's auxiliary losses, [T, B], by name.
  Tensor operator()(const Tensors& rows, Tensors* losses) const;

  int64_t size() const { return size_; }
  const std::vector<std::string>& observations() const { return observations_; }

 private:
  int64_t size_;
  std::vector<std::string> observations_, loss_names_;
  std::vector<Tensor> weights_;
  std::shared_ptr<const Interpreter> features_, with_losses_;
};

}  // namespace dreamweir::nn
