// The fake GPUs' memory, and the graphs that hold on to addresses in it.
#pragma once

#include <torch/types.h>

#include <functional>
#include <memory>
#include <set>
#include <vector>

#include "common/nn/graphs/recording.h"

namespace dreamweir::nn::gpu::fake {

struct Allocation;

struct Graph {
  std::vector<std::function<void()>> steps;
  // What the steps read or write. As with CUDA, that does not keep it alive.
  std::set<std::weak_ptr<Allocation>, std::owner_less<>> used;
  // What was allocated in this capture, and in its recorder's earlier ones.
  std::shared_ptr<std::vector<std::shared_ptr<Allocation>>> pool;
};

// It allocates on the current GPU. New memory is NaN, so that reading it too early shows.
c10::Allocator& DeviceAllocator();

// Notes that `operation` uses `address`. Throws unless that is live memory of `device`.
void Touch(const void* address, c10::Device device, std::string_view operation);

// Returns a CPU tensor on the memory of a fake GPU's, which does not keep that alive.
Tensor HostView(const Tensor& tensor);

// Returns the graph that the current stream of `device` is being captured to, or null.
Graph* GraphOf(c10::Device device);

// The operations that it captures also take effect.
std::unique_ptr<GraphRecorder> MakeRecorder();

}  // namespace dreamweir::nn::gpu::fake
