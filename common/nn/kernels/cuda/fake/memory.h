// The fake GPUs' memory, and the captured graphs that refer to addresses in it.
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
  // Lists the memory that the steps read or write. As with CUDA, the graph does not keep it alive.
  std::set<std::weak_ptr<Allocation>, std::owner_less<>> used;
  // Keeps alive what was allocated during this capture and its recorder's earlier ones.
  std::shared_ptr<std::vector<std::shared_ptr<Allocation>>> pool;
};

// Returns an allocator for the current fake GPU. New memory is filled with NaN, so that a read
// before the first write shows.
c10::Allocator& DeviceAllocator();

int64_t AllocatedBytes(c10::Device device);

// Records that `operation` uses `address`. Throws unless that is live memory of `device`.
void Touch(const void* address, c10::Device device, std::string_view operation);

// Returns a CPU tensor on the memory of a fake GPU's tensor. It does not keep that memory alive.
Tensor HostView(const Tensor& tensor);

// Returns the graph that the current stream of `device` is being captured to, or null.
Graph* GraphOf(c10::Device device);

// Returns a recorder for fake GPUs. Unlike CUDA's, it also executes the operations that it
// captures.
std::unique_ptr<GraphRecorder> MakeRecorder();

}  // namespace dreamweir::nn::gpu::fake
