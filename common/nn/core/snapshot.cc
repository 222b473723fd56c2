#include "common/nn/core/snapshot.h"

#include <absl/strings/str_cat.h>

#include "common/formats/weights.h"

namespace dreamweir::nn {

AsyncCopier::PendingTensors SnapshotOnDevice(const Tensors& weights, bool rounds) {
  AsyncCopier::PendingTensors snapshot;
  for (const auto& [name, weight] : weights) {
    if (rounds && weight.requires_grad() && weight.dim() > 1) {
      snapshot.tensors[absl::StrCat(kRoundedPrefix, name)] =
          weight.detach().to(torch::kBFloat16).contiguous().view(torch::kUInt8);
    } else {
      snapshot.tensors[name] = Clone(weight);
    }
  }
  if (!weights.empty()) snapshot.written = Fence(weights.begin()->second.device());
  return snapshot;
}

}  // namespace dreamweir::nn
