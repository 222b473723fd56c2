#include "services/coordinator/launchers/kubernetes/resources.h"

#include <absl/strings/numbers.h>
#include <google/protobuf/util/json_util.h>

#include <cmath>

#include "common/base/status.h"
#include "common/base/text.h"
#include "common/config/loop_plan.h"

namespace dreamweir::coordinator::kubernetes {
namespace {

constexpr int kUsualGpusPerNode = 8;
// A model of this size is taken to be meant for a GPU.
constexpr double kManyParameters = 5e6;

absl::StatusOr<double> ParseQuantity(const Json& quantity) {
  static const std::map<std::string, double> kUnits = {
      {"", 1},     {"m", 1e-3},    {"k", 1e3},     {"M", 1e6},     {"G", 1e9},
      {"T", 1e12}, {"Ki", 0x1p10}, {"Mi", 0x1p20}, {"Gi", 0x1p30}, {"Ti", 0x1p40}};
  const std::string text = TextOf(quantity);
  const size_t length = text.find_last_of("0123456789.") + 1;
  const auto unit = kUnits.find(text.substr(length));
  if (double number = 0; unit != kUnits.end() && absl::SimpleAtod(text.substr(0, length), &number))
    return number * unit->second;
  return InvalidArgument(text, " is not a quantity such as 2, 500m or 20Gi");
}

// A share of a GPU, such as nvidia.com/mig-1g.10gb.
bool HasOtherGpu(const WorkerGroupSpec& group) {
  return std::ranges::any_of(group.pod.resources().fields(),
                             [](const auto& one) { return one.first.starts_with("nvidia.com/"); });
}

int GpusOfEach(const Installation& installation, const WorkerGroupSpec& group) {
  if (group.pod.has_gpus()) return group.pod.gpus();
  const bool needs_gpu =
      group.device == "cuda" || (group.device == "auto" && installation.gpus_per_node > 0);
  return needs_gpu && !HasOtherGpu(group) ? 1 : 0;
}

bool HasGpu(const Installation& installation, const WorkerGroupSpec& group) {
  return GpusOfEach(installation, group) > 0 || HasOtherGpu(group);
}

bool FallsToCpu(const Installation& installation, const WorkerGroupSpec& group) {
  return group.role == v1::ROLE_LEARNER && group.device == "auto" && !HasGpu(installation, group);
}

// The pods are equal, since Kueue takes at most 8 shapes in a group.
absl::StatusOr<int> WorkersInPod(const Installation& installation, const WorkerGroupSpec& group) {
  const bool is_learner = group.role == v1::ROLE_LEARNER;
  if (group.pod.has_ranks()) {
    if (is_learner && group.count % group.pod.ranks() == 0) return group.pod.ranks();
    return InvalidArgument(SectionOf(group), ".pod.ranks ",
                           is_learner ? "must divide the number of ranks" : "is only for learners");
  }
  const int gpus = GpusOfEach(installation, group);
  if (!is_learner || gpus == 0) return 1;
  const int on_node =
      installation.gpus_per_node > 0 ? installation.gpus_per_node : kUsualGpusPerNode;
  int ranks = std::max(1, on_node / gpus);
  while (group.count % ranks != 0) --ranks;
  return ranks;
}

double MemoryOfEach(const v1::ExperimentSpec& spec, const config::WorkerMemory& memory,
                    const WorkerGroupSpec& group, bool has_gpu) {
  if (group.role == v1::ROLE_ACTOR) return memory.actor + memory.actor_envs;
  if (group.role == v1::ROLE_EVALUATOR) return memory.actor + memory.evaluator_envs;
  if (group.role == v1::ROLE_LEARNER)
    return memory.rank + (has_gpu && group.device != "cpu" ? 0 : memory.activations);
  // The capacity is shared out by streams, and the first shard has the most.
  const v1::ExperimentSpec loop = config::LoopsOf(spec).at(group.loop).spec;
  const double streams =
      std::max(1.0 * group.count, 1.0 * loop.actors().count() * loop.actors().envs());
  const double share = std::ceil(streams / group.count) / streams;
  return config::ShardBytes(std::llround(share * static_cast<double>(loop.replay().capacity())));
}

absl::Status RequestMemory(const WorkerGroupSpec& group, double needed, Json& resources) {
  DW_ASSIGN_OR_RETURN(const double least,
                      ParseQuantity(resources["requests"].value("memory", Json(0))));
  DW_ASSIGN_OR_RETURN(const double most,
                      ParseQuantity(resources["limits"].value("memory", Json(1e18))));
  // Only replay's figure is a bound that will be reached.
  if (group.role == v1::ROLE_REPLAY && needed > most) {
    return InvalidArgument(SectionOf(group), ".capacity takes up to ", RoundBytes(needed),
                           " of memory in a shard, but its pod is limited to ", RoundBytes(most),
                           "; lower it, or raise ", SectionOf(group), ".pod.memory");
  }
  resources["requests"]["memory"] =
      absl::StrCat(std::llround(std::min(most, std::max(least, needed))));
  return absl::OkStatus();
}

absl::Status Multiply(int factor, Json& resources) {
  for (const char* kind : {"requests", "limits"}) {
    for (const auto& [name, amount] : resources[kind].items()) {
      DW_ASSIGN_OR_RETURN(const double each, ParseQuantity(amount));
      amount = name == "cpu" ? absl::StrCat(std::llround(1000 * factor * each), "m")
                             : absl::StrCat(std::llround(factor * each));
    }
  }
  return absl::OkStatus();
}

}  // namespace

Json ToJson(const google::protobuf::Struct& mapping) {
  std::string text;
  return google::protobuf::util::MessageToJsonString(mapping, &text).ok() ? Json::parse(text)
                                                                          : Json::object();
}

std::string TextOf(const Json& scalar) {
  return scalar.is_string() ? scalar.get<std::string>() : scalar.dump();
}

std::string SectionOf(const WorkerGroupSpec& group) {
  const char* section = group.role == v1::ROLE_REPLAY    ? "replay"
                        : group.role == v1::ROLE_ACTOR   ? "actors"
                        : group.role == v1::ROLE_LEARNER ? "learners"
                                                         : "evaluation";
  return absl::StrCat(group.dream ? "dream." : "", section);
}

absl::StatusOr<PodShape> ShapeOf(const Installation& installation, const v1::ExperimentSpec& spec,
                                 const config::EnvFacts& env, const WorkerGroupSpec& group) {
  const config::WorkerMemory memory = config::EstimateWorkerMemory(spec, env).at(group.loop);
  if (FallsToCpu(installation, group) && memory.parameters >= kManyParameters) {
    return InvalidArgument(
        SectionOf(group),
        ".device is auto, which means the CPU in this cluster, but the model has about ",
        WithCommas(std::llround(memory.parameters / 1e6)),
        " million parameters; set it to cuda, or to cpu if you mean that");
  }
  PodShape shape{.has_gpu = HasGpu(installation, group),
                 .resources = {{"requests", Json::object()}, {"limits", Json::object()}}};
  DW_ASSIGN_OR_RETURN(shape.workers, WorkersInPod(installation, group));
  Json& resources = shape.resources;
  resources.merge_patch(
      installation.pod["spec"]["containers"][0].value("resources", Json::object()));
  Json own = ToJson(group.pod.resources());
  if (group.pod.has_memory()) own["memory"] = group.pod.memory();
  if (const int gpus = GpusOfEach(installation, group); gpus > 0) own["nvidia.com/gpu"] = gpus;
  for (const auto& [name, amount] : own.items())
    resources["limits"][name] = resources["requests"][name] = amount;
  if (group.pod.has_cpus()) resources["requests"]["cpu"] = group.pod.cpus();
  DW_RETURN_IF_ERROR(
      RequestMemory(group, MemoryOfEach(spec, memory, group, shape.has_gpu), resources));
  DW_ASSIGN_OR_RETURN(const double cores,
                      ParseQuantity(resources["requests"].value("cpu", Json(1))));
  shape.cores = std::max(1, static_cast<int>(cores));
  DW_RETURN_IF_ERROR(
      Annotate(Multiply(shape.workers, resources), SectionOf(group) + ".pod.resources"));
  return shape;
}

std::optional<std::string> DescribeCpuTraining(const Installation& installation,
                                               const v1::ExperimentSpec& spec) {
  for (const WorkerGroupSpec& group : WorkerGroupsOf(spec)) {
    if (!FallsToCpu(installation, group)) continue;
    return absl::StrCat("it trains on the CPU, which is what ", SectionOf(group),
                        ".device=auto means in this cluster; set it to cuda to ask for GPUs");
  }
  return std::nullopt;
}

}  // namespace dreamweir::coordinator::kubernetes
