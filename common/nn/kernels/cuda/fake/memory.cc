#include "common/nn/kernels/cuda/fake/memory.h"

#include <absl/base/no_destructor.h>
#include <absl/synchronization/mutex.h>
#include <sys/mman.h>

#include <cstring>
#include <map>
#include <unordered_map>

#include "common/nn/kernels/cuda/fake/device.h"

namespace dreamweir::nn::gpu::fake {
namespace {

struct Registry {
  absl::Mutex mutex;
  std::map<const char*, std::weak_ptr<Allocation>> allocations ABSL_GUARDED_BY(mutex);
  std::map<c10::DeviceIndex, int64_t> bytes ABSL_GUARDED_BY(mutex);
  std::unordered_map<c10::Stream, std::shared_ptr<Graph>> captures ABSL_GUARDED_BY(mutex);
};

absl::NoDestructor<Registry> registry;

}  // namespace

struct Allocation {
  static constexpr size_t kAlignment = 64;

  Allocation(size_t wanted, c10::Device device)
      : bytes((wanted / kAlignment + 1) * kAlignment), device(device) {
    // Pages that are never written take no memory.
    void* start = is_mapped ? mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)
                            : std::aligned_alloc(kAlignment, bytes);
    TORCH_CHECK(start != nullptr && start != MAP_FAILED, "the fake GPU is out of memory");
    data = static_cast<char*>(is_mapped ? start : std::memset(start, 0xff, bytes));
  }
  Allocation(const Allocation&) = delete;
  ~Allocation() {
    const absl::MutexLock lock(registry->mutex);
    registry->allocations.erase(data);
    registry->bytes[device.index()] -= static_cast<int64_t>(bytes);
    is_mapped ? static_cast<void>(munmap(data, bytes)) : std::free(data);
  }

  const size_t bytes;
  const c10::Device device;
  const bool is_mapped = ComputesOnlyShapes();
  char* data;
};

namespace {

class Allocator final : public c10::Allocator {
 public:
  c10::DataPtr allocate(size_t bytes) override {
    using Owner = std::shared_ptr<Allocation>;
    const Owner allocation = std::make_shared<Allocation>(bytes, Resolve(c10::kCUDA));
    if (Graph* graph = GraphOf(allocation->device)) graph->pool->push_back(allocation);
    const absl::MutexLock lock(registry->mutex);
    registry->allocations[allocation->data] = allocation;
    registry->bytes[allocation->device.index()] += static_cast<int64_t>(allocation->bytes);
    return {allocation->data, new Owner(allocation),
            [](void* owner) { delete static_cast<Owner*>(owner); }, allocation->device};
  }

  void copy_data(void* to, const void* from, size_t bytes) const override {
    default_copy_data(to, from, bytes);
  }
};

std::shared_ptr<Allocation> LastThatStartsBy(const char* address) {
  const absl::MutexLock lock(registry->mutex);
  const auto next = registry->allocations.upper_bound(address);
  return next == registry->allocations.begin() ? nullptr : std::prev(next)->second.lock();
}

void Replay(const Graph& graph) {
  for (const auto& allocation : graph.used)
    TORCH_CHECK(!allocation.expired(), "a graph uses memory that has been freed");
  const at::AutoDispatchBelowADInplaceOrView no_autograd;
  for (const auto& step : graph.steps) step();
}

class Recorder final : public GraphRecorder {
 public:
  void Begin() override {
    const c10::Stream stream = CurrentStream(c10::kCUDA);
    TORCH_CHECK(stream.id() != 0, "the default stream cannot be captured");
    const auto graph = std::make_shared<Graph>();
    graph->pool = pool_.lock();
    if (graph->pool == nullptr)
      pool_ = graph->pool = std::make_shared<std::vector<std::shared_ptr<Allocation>>>();
    const absl::MutexLock lock(registry->mutex);
    TORCH_CHECK(registry->captures.emplace(stream, graph).second, "a capture is under way");
  }

  std::function<void()> End() override {
    const absl::MutexLock lock(registry->mutex);
    const auto capture = registry->captures.extract(CurrentStream(c10::kCUDA));
    TORCH_CHECK(!capture.empty(), "no capture is under way");
    return [graph = std::move(capture.mapped())] { Replay(*graph); };
  }

 private:
  std::weak_ptr<std::vector<std::shared_ptr<Allocation>>> pool_;
};

}  // namespace

c10::Allocator& DeviceAllocator() {
  static absl::NoDestructor<Allocator> allocator;
  return *allocator;
}

int64_t AllocatedBytes(c10::Device device) {
  const absl::MutexLock lock(registry->mutex);
  return registry->bytes[device.index()];
}

void Touch(const void* address, c10::Device device, std::string_view operation) {
  const auto* byte = static_cast<const char*>(address);
  const std::shared_ptr<Allocation> allocation = LastThatStartsBy(byte);
  TORCH_CHECK(allocation != nullptr && byte < allocation->data + allocation->bytes, operation,
              " was given memory that is the host's, or has been freed");
  TORCH_CHECK(allocation->device == device, operation, " runs on ", device,
              ", but was given memory of ", allocation->device);
  if (Graph* graph = GraphOf(device)) graph->used.insert(allocation);
}

Tensor HostView(const Tensor& tensor) {
  const auto options = torch::dtype(tensor.scalar_type());
  // One without elements is an output, which the operation will resize.
  if (tensor.numel() == 0) return at::empty(tensor.sizes(), options);
  return at::from_blob(tensor.data_ptr(), tensor.sizes(), tensor.strides(), options);
}

Graph* GraphOf(c10::Device device) {
  const absl::MutexLock lock(registry->mutex);
  const auto capture = registry->captures.find(CurrentStream(device));
  return capture == registry->captures.end() ? nullptr : capture->second.get();
}

std::unique_ptr<GraphRecorder> MakeRecorder() { return std::make_unique<Recorder>(); }

}  // namespace dreamweir::nn::gpu::fake
