#pragma once

#include <absl/time/time.h>

#include <memory>
#include <string>
#include <torch/csrc/distributed/c10d/Store.hpp>

#include "common/nn/collective.h"

namespace dreamweir::nn {

// Meets the other ranks through `store`, and connects to them from `host` with c10d's Gloo
// backend. Throws if they do not all come within `timeout`, which also bounds each later call.
std::unique_ptr<Collective> JoinProcessGroup(const c10::intrusive_ptr<c10d::Store>& store, int rank,
                                             int size, const std::string& host,
                                             absl::Duration timeout);

}  // namespace dreamweir::nn
