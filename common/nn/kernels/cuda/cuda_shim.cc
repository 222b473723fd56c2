// The fortified longjmp refuses to change stacks.
#undef _FORTIFY_SOURCE

#include "common/nn/kernels/cuda/cuda_shim.h"

#include <ucontext.h>

#include <array>
#include <bit>
#include <csetjmp>
#include <memory>
#include <optional>
#include <span>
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
  unsigned mask;  // These lanes take part in its shuffle.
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

[[noreturn]] void FailToMeet() {
  scheduler.fibres.clear();  // Some are in the middle of the kernel.
  throw std::logic_error("the threads of a block part ways at a shuffle or a barrier");
}

void Agree(std::optional<Halt>& all, Halt own) {
  if (all.value_or(own) != own) FailToMeet();
  all = own;
}

// Runs the warp that begins with thread `first` up to a barrier or its end.
Halt RunWarp(unsigned first) {
  const std::span lanes(&scheduler.fibres[first], kWarpSize);
  for (unsigned running = ~0u; running != 0;) {
    for (unsigned rest = running; rest != 0; rest &= rest - 1) {
      threadIdx.x = first + std::countr_zero(rest);
      Switch(scheduler.place, scheduler.fibres[threadIdx.x]->place);
    }
    running = 0;
    for (unsigned lane = 0; lane < kWarpSize; ++lane) {
      if (lanes[lane]->halt != Halt::kShuffle || (running >> lane & 1) != 0) continue;
      const unsigned mask = lanes[lane]->mask;
      if (mask == 0) FailToMeet();
      for (unsigned rest = mask; rest != 0; rest &= rest - 1) {
        const Fibre& other = *lanes[std::countr_zero(rest)];
        if (other.halt != Halt::kShuffle || other.mask != mask) FailToMeet();
        scheduler.exchanged[std::countr_zero(rest)] = other.offered;
      }
      running |= mask;
    }
  }
  std::optional<Halt> halt;
  for (const auto& lane : lanes) Agree(halt, lane->halt);
  return halt.value();
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
float __shfl_xor_sync(unsigned mask, float value, int distance) {
  const unsigned both = 1u << threadIdx.x % kWarpSize | 1u << (threadIdx.x ^ distance) % kWarpSize;
  // A mask that lacks either lane gives an undefined value.
  scheduler.fibres[threadIdx.x]->mask = (mask & both) == both ? mask : 0;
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
