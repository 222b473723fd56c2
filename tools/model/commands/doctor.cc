#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_format.h>
#include <torch/version.h>
#include <unistd.h>

#include <future>
#include <iostream>
#include <torch/csrc/distributed/c10d/HashStore.hpp>

#include "common/agents/runtime/warm_up.h"
#include "common/base/status.h"
#include "common/base/watchdog.h"
#include "common/config/experiment.h"
#include "common/envs/builtin/registry.h"
#include "common/nn/core/device.h"
#include "common/nn/distributed/process_group.h"
#include "common/nn/kernels/cuda/checks.h"
#include "common/nn/kernels/dispatch.h"
#include "common/run/summary.h"
#include "tools/cli/shared_options.h"
#include "tools/model/commands/commands.h"

namespace dreamweir::cli {
namespace {

struct DoctorOptions {
  void Declare(CLI::App& app) { AddJsonFlag(app, json); }

  bool json = false;
};

constexpr double kGibibyte = 1 << 30;
// NCCL passes data between a host's GPUs through shared memory, of which Docker gives only 64 MiB.
constexpr int64_t kAdvisedSharedMemory = int64_t{1} << 30;
constexpr absl::Duration kTimeout = absl::Minutes(1);

class Findings {
 public:
  explicit Findings(bool print) : print_(print) {}

  void Add(const std::string& name, const std::string& result, std::string_view detail) {
    checks_.push_back({{"name", name}, {"result", result}, {"detail", detail}});
    failures_ += result == "failed" ? 1 : 0;
    if (print_)
      std::cout << absl::StrFormat("%-8s %s%s%s\n", result, name, detail.empty() ? "" : ": ",
                                   detail)
                << std::flush;
  }
  void Add(const std::string& name, const absl::Status& status) {
    Add(name, status.ok() ? "ok" : "failed", status.message());
  }

  const Json& checks() const { return checks_; }
  int failures() const { return failures_; }

 private:
  bool print_;
  Json checks_ = Json::array();
  int failures_ = 0;
};

// A rank on each of `devices`, each on a thread.
absl::Status CheckAllReduce(const std::vector<torch::Device>& devices) {
  // Gloo announces itself on standard output.
  std::cout.setstate(std::ios::failbit);
  const absl::Cleanup unmute = [] { std::cout.clear(); };
  const auto store = c10::make_intrusive<c10d::HashStore>();
  const int size = static_cast<int>(devices.size());
  const auto run = [&](int rank) {
    if (devices[rank].is_cuda()) nn::gpu::Use(devices[rank]);
    const auto ranks = nn::JoinProcessGroup(
        store, {.rank = rank, .size = size, .device = devices[rank], .timeout = kTimeout});
    const Tensor values = torch::full({1 << 22}, rank + 1.0, devices[rank]);
    ranks->StartAllReduces({values})();
    const bool right = !values.ne(size * (size + 1) / 2).any().item<bool>();
    ranks->AllReduce(torch::zeros(1));  // So that none leaves while another still needs it.
    return right ? absl::OkStatus() : absl::InternalError("the sum is wrong");
  };
  std::vector<std::future<absl::Status>> results(size);
  for (int rank = 0; rank < size; ++rank) {
    results[rank] = std::async(std::launch::async,
                               [&, rank] { return CatchExceptions([&] { return run(rank); }); });
  }
  absl::Status first;
  for (auto& result : results) first.Update(result.get());
  return first;
}

// A small DreamerV3, from pixels.
absl::Status CheckGraphs(torch::Device device) {
  DW_ASSIGN_OR_RETURN(const auto spec,
                      config::ResolveExperiment({}, {"env.id=Catch-v0", "agent.dreamer_v3.size=1m",
                                                     "learners.sequence_length=8"}));
  DW_ASSIGN_OR_RETURN(const Spaces spaces, envs::SpacesOf(spec.env()));
  nn::Collective alone;
  return agents::WarmUpAndVerify(*agents::MakeUpdater(spec, spaces, device, alone), spec, spaces,
                                 {.recorder = nn::gpu::MakeGraphRecorder()});
}

void CheckGpus(int count, Findings& findings, Watchdog& watchdog) {
  std::vector<torch::Device> devices;
  for (int index = 0; index < count; ++index) {
    const torch::Device device = devices.emplace_back(torch::kCUDA, index);
    const std::string gpu = absl::StrCat("GPU ", index, ", ");
    watchdog.Expect(gpu + "a check");
    findings.Add(gpu + "graph replay against an eager update", CatchExceptions([&] {
                   nn::fused::SetPath(nn::fused::BestPath());
                   nn::gpu::Use(device);
                   for (const auto& [name, status] : nn::gpu::CheckKernels(device))
                     findings.Add(gpu + "kernels, " + name, status);
                   return CheckGraphs(device);
                 }));
  }
  watchdog.Expect("the NCCL all-reduce");
  setenv("NCCL_SOCKET_IFNAME", "lo", /*replace=*/0);
  findings.Add(absl::StrCat("NCCL all-reduce over ", count, count == 1 ? " GPU" : " GPUs"),
               CheckAllReduce(devices));
}

Json DescribeMachine(const absl::StatusOr<std::vector<nn::gpu::Gpu>>& gpus) {
  std::error_code error;
  const auto shared = std::filesystem::space("/dev/shm", error);
  Json machine = {{"libtorch", TORCH_VERSION},
                  {"cuda", nn::gpu::Versions()},
                  {"cores", AvailableCores()},
                  {"cpu_kernels", nn::fused::PathName(nn::fused::BestPath())},
                  {"memory_bytes", sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGE_SIZE)},
                  {"shared_memory_bytes", error ? 0 : shared.capacity},
                  {"gpus", Json::array()}};
  for (const nn::gpu::Gpu& gpu : gpus.value_or(std::vector<nn::gpu::Gpu>())) {
    machine["gpus"].push_back({{"name", gpu.name},
                               {"memory_bytes", gpu.memory_bytes},
                               {"capability", absl::StrCat(gpu.major, ".", gpu.minor)}});
  }
  return machine;
}

void PrintMachine(const Json& machine) {
  const auto text = [](const Json& value) { return value.get<std::string>(); };
  const auto size = [](const Json& bytes) {
    return absl::StrFormat("%.2f GiB", bytes.get<double>() / kGibibyte);
  };
  std::cout << "LibTorch " << text(machine["libtorch"]) << ", " << text(machine["cuda"]) << '\n'
            << machine["cores"] << " cores, with " << text(machine["cpu_kernels"]) << " kernels; "
            << size(machine["memory_bytes"]) << " of memory; "
            << size(machine["shared_memory_bytes"]) << " in /dev/shm\n";
  for (int index = 0; const Json& gpu : machine["gpus"]) {
    std::cout << "GPU " << index++ << ": " << text(gpu["name"]) << ", " << size(gpu["memory_bytes"])
              << ", compute capability " << text(gpu["capability"]) << '\n';
  }
  std::cout << '\n';
}

absl::Status Doctor(const DoctorOptions& options) {
  Watchdog watchdog(3 * kTimeout,
                    [](const std::string& cause) { std::cerr << "error: " << cause << '\n'; });
  watchdog.Expect("listing the GPUs");
  nn::PrepareForCompute(1, /*fused=*/true);
  const auto gpus = nn::gpu::ListGpus();
  Json report = DescribeMachine(gpus);
  if (!options.json) PrintMachine(report);

  Findings findings(!options.json);
  findings.Add("Gloo all-reduce over 2 ranks", CheckAllReduce({torch::kCPU, torch::kCPU}));
  if (gpus.ok()) {
    if (gpus->size() > 1 && report["shared_memory_bytes"] < kAdvisedSharedMemory) {
      findings.Add("shared memory", "warning",
                   "NCCL may need more; give the container --shm-size=1g");
    }
    CheckGpus(static_cast<int>(gpus->size()), findings, watchdog);
  } else {
    for (const char* name : {"GPU kernels", "graph replay", "NCCL all-reduce"})
      findings.Add(name, "skipped", gpus.status().message());
  }
  report["checks"] = findings.checks();
  if (options.json) std::cout << FormatJson(report);
  return findings.failures() == 0
             ? absl::OkStatus()
             : absl::InternalError(absl::StrCat(findings.failures(), " of the checks failed"));
}

}  // namespace

const Command kDoctor = {
    .name = kDoctorName, .example = "doctor --json", .declare = Bind<DoctorOptions, Doctor>};

}  // namespace dreamweir::cli
