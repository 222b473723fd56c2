// The fortified longjmp refuses to change stacks.
#undef _FORTIFY_SOURCE

#include "common/nn/kernels/cuda/cuda_shim.h"

#include <ucontext.h>

#include <array>
#include <csetjmp>
#include <memory>
#include <optional>
#include <stdexcept>
#include <vector>

namespace dreamweir::nn::gpu::shim {
namespace {

constexpr unsigned kWarpSize = 32;
constexpr unsigned kMostThreads = 1024;
constexpr size_t kStackBytes = 32 << 10;

enum class Halt { kShuffle, kBarrier, kEnd };

// makecontext only gives a fibre its stack. Switches use longjmp, because swapcontext would make a
// system call each time.
struct Fibre {
  std::jmp_buf place;
  Halt halt;
  float offered;
  std::array<char, kStackBytes> stack;
};

struct Scheduler {
  std::jmp_buf place;
  std::vector<std::unique_ptr<Fibre>> fibres;
  std::array<float, kWarpSize> exchanged;
  const absl::FunctionRef<void()>* thread;
};

thread_local Scheduler scheduler;

[[gnu::noinline]] void Switch(std::jmp_buf& from, std::jmp_buf& to) {
  if (_setjmp(from) == 0) _longjmp(to, 1);
}

void HaltAt(Halt halt) {
  Fibre& fibre = *scheduler.fibres[threadIdx.x];
  fibre.halt = halt;
  Switch(fibre.place, scheduler.place);
}

[[noreturn]] void RunThreads() {
  while (true) {
    HaltAt(Halt::kEnd);
    (*scheduler.thread)();
  }
}

[[gnu::noinline]] void AddFibre() {
  threadIdx.x = scheduler.fibres.size();
  Fibre& fibre = *scheduler.fibres.emplace_back(std::make_unique_for_overwrite<Fibre>());
  ucontext_t context;
  getcontext(&context);
  context.uc_stack = {.ss_sp = fibre.stack.data(), .ss_size = kStackBytes};
  makecontext(&context, RunThreads, 0);
  if (_setjmp(scheduler.place) == 0) setcontext(&context);
}

void Agree(std::optional<Halt>& all, Halt own) {
  if (all.value_or(own) != own) {
    scheduler.fibres.clear();  // Some are in the middle of the kernel.
    throw std::logic_error("the threads of a block part ways at a shuffle or a barrier");
  }
  all = own;
}

// Runs the warp that begins with thread `first` up to a barrier or its end.
Halt RunWarp(unsigned first) {
  while (true) {
    std::optional<Halt> halt;
    for (threadIdx.x = first; threadIdx.x < first + kWarpSize; ++threadIdx.x) {
      Fibre& fibre = *scheduler.fibres[threadIdx.x];
      Switch(scheduler.place, fibre.place);
      Agree(halt, fibre.halt);
    }
    if (halt != Halt::kShuffle) return halt.value();
    for (unsigned lane = 0; lane < kWarpSize; ++lane)
      scheduler.exchanged[lane] = scheduler.fibres[first + lane]->offered;
  }
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
float __shfl_xor_sync(unsigned /*mask*/, float value, int distance) {
  scheduler.fibres[threadIdx.x]->offered = value;
  HaltAt(Halt::kShuffle);
  return scheduler.exchanged[(threadIdx.x ^ distance) % kWarpSize];
}

void __syncthreads() { HaltAt(Halt::kBarrier); }
// NOLINTEND(readability-identifier-naming)

void RunGrid(const cudaLaunchConfig_t& config, absl::FunctionRef<void()> thread) {
  gridDim = config.gridDim;
  blockDim = config.blockDim;
  if (gridDim.x == 0 || blockDim.x == 0 || blockDim.x % kWarpSize != 0 || blockDim.x > kMostThreads)
    throw std::logic_error("a launch needs blocks, each of 1 to 32 whole warps");
  while (scheduler.fibres.size() < blockDim.x) AddFibre();
  scheduler.thread = &thread;
  for (blockIdx.x = 0; blockIdx.x < gridDim.x; ++blockIdx.x) {
    for (std::optional<Halt> halt; halt != Halt::kEnd;) {
      halt.reset();
      for (unsigned first = 0; first < blockDim.x; first += kWarpSize) Agree(halt, RunWarp(first));
    }
  }
}

}  // namespace dreamweir::nn::gpu::shim
