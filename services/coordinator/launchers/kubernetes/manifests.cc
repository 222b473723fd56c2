#include "services/coordinator/launchers/kubernetes/manifests.h"

#include <absl/strings/str_replace.h>

#include "common/base/status.h"
#include "common/base/text.h"
#include "common/config/yaml/reader.h"
#include "common/run/summary.h"
#include "services/coordinator/launchers/launcher.h"

namespace dreamweir::coordinator::kubernetes {
namespace {

constexpr int kMetricsPort = 9400;

// Kubernetes would expand $(NAME) in it.
std::string Literal(std::string_view text) { return absl::StrReplaceAll(text, {{"$", "$$"}}); }

absl::Status CheckKeys(const std::string& key, const Json& mapping,
                       const std::vector<std::string>& known) {
  if (!mapping.is_object()) return InvalidArgument(key, " must be a mapping, not ", mapping.dump());
  for (const auto& [name, value] : mapping.items()) {
    if (std::ranges::count(known, name) == 0)
      return InvalidArgument(key, ".", name, " is not a setting; ", Suggest(name, known));
  }
  return absl::OkStatus();
}

absl::Status CheckMayUse(const Installation& installation, const std::string& key,
                         const std::string& kind, const std::string& name) {
  if (!installation.IsReserved(kind, name)) return absl::OkStatus();
  return InvalidArgument(key, " names ", name, ", which is the coordinator's own");
}

absl::Status AddEnvironment(const Installation& installation, const v1::ClusterSpec& cluster,
                            Json& container) {
  Json& env = container["env"];
  const Json own = ToJson(cluster.env());
  for (const auto& [name, value] : own.items()) {
    const std::string key = "cluster.env." + name;
    if (name.starts_with("DREAMWEIR_")) return InvalidArgument(key, " is the launcher's to set");
    if (value.is_primitive()) {
      env.push_back({{"name", name}, {"value", Literal(TextOf(value))}});
      continue;
    }
    DW_RETURN_IF_ERROR(CheckKeys(key, value, {"secret", "key"}));
    if (value.size() != 2) return InvalidArgument(key, " needs both secret and key");
    DW_RETURN_IF_ERROR(CheckMayUse(installation, key, "secret", TextOf(value["secret"])));
    env.push_back(
        {{"name", name},
         {"valueFrom",
          {{"secretKeyRef", {{"name", TextOf(value["secret"])}, {"key", TextOf(value["key"])}}}}}});
  }
  env.push_back(
      {{"name", "DREAMWEIR_HOST"}, {"valueFrom", {{"fieldRef", {{"fieldPath", "status.podIP"}}}}}});
  return absl::OkStatus();
}

absl::Status AddVolumes(const Installation& installation, const v1::ClusterSpec& cluster,
                        const v1::ExperimentStatus& status, Json& pod) {
  Json& mounts = pod["containers"][0]["volumeMounts"];
  const auto add = [&](const std::string& name, const std::string& path, const char* kind,
                       const Json& source) {
    pod["volumes"].push_back({{"name", name}, {kind, source}});
    mounts.push_back({{"name", name}, {"mountPath", path}});
  };
  // The chart mounts all runs read-only, unless they are in object storage.
  if (status.url().empty())
    mounts.push_back({{"name", "runs"}, {"mountPath", status.run_dir()}, {"subPath", status.id()}});
  add("shared-memory", "/dev/shm", "emptyDir",
      {{"medium", "Memory"}, {"sizeLimit", absl::StrCat(cluster.shared_memory())}});
  const Json own = ToJson(cluster.volumes());
  for (int index = 0; const auto& [path, volume] : own.items()) {
    const std::string key = "cluster.volumes." + path;
    const std::string name = absl::StrCat("own-", index++);
    DW_RETURN_IF_ERROR(CheckKeys(key, volume, {"claim", "config_map", "secret", "read_only"}));
    if (!path.starts_with('/') || volume.size() - volume.count("read_only") != 1)
      return InvalidArgument(key,
                             " must be an absolute path, with one of claim, config_map and secret");
    const bool is_read_only = volume.value("read_only", Json(false)) != false;
    for (const char* kind : {"claim", "secret"}) {
      if (volume.contains(kind))
        DW_RETURN_IF_ERROR(CheckMayUse(installation, key, kind, TextOf(volume[kind])));
    }
    if (volume.contains("claim")) {
      if (!is_read_only)
        DW_RETURN_IF_ERROR(
            CheckMayUse(installation, key, "written_claim", TextOf(volume["claim"])));
      // Unless the claim itself is read-only, the kubelet gives its files to the pod's group.
      add(name, path, "persistentVolumeClaim",
          {{"claimName", TextOf(volume["claim"])}, {"readOnly", is_read_only}});
    }
    if (volume.contains("config_map"))
      add(name, path, "configMap", {{"name", TextOf(volume["config_map"])}});
    if (volume.contains("secret"))
      add(name, path, "secret", {{"secretName", TextOf(volume["secret"])}});
    mounts.back()["readOnly"] = is_read_only;
  }
  return absl::OkStatus();
}

absl::Status AddPlacement(const WorkerGroupSpec& group, Json& pod) {
  const Json labels = ToJson(group.pod.node_selector());
  for (const auto& [label, value] : labels.items()) pod["nodeSelector"][label] = TextOf(value);
  const Json tolerations = ToJson(group.pod.tolerations());
  for (const auto& [taint, own] : tolerations.items()) {
    DW_RETURN_IF_ERROR(CheckKeys(SectionOf(group) + ".pod.tolerations." + taint, own,
                                 {"value", "effect", "seconds"}));
    Json toleration = {{"key", taint}, {"operator", own.contains("value") ? "Equal" : "Exists"}};
    if (own.contains("value")) toleration["value"] = TextOf(own["value"]);
    if (own.contains("effect")) toleration["effect"] = own["effect"];
    if (own.contains("seconds")) toleration["tolerationSeconds"] = own["seconds"];
    pod["tolerations"].push_back(toleration);
  }
  return absl::OkStatus();
}

absl::Status AddMetadata(const v1::ClusterSpec& cluster, Json& metadata) {
  for (const auto& [kind, own] : {std::pair{"labels", ToJson(cluster.labels())},
                                  {"annotations", ToJson(cluster.annotations())}}) {
    for (const auto& [name, value] : own.items()) {
      const std::string key = absl::StrCat("cluster.", kind, ".", name);
      if (!value.is_primitive())
        return InvalidArgument(key, " must be a text; quote a name that has dots");
      if (name == kQueueLabel) return InvalidArgument(key, " is set by cluster.queue");
      if (name.starts_with("dreamweir/") || name.starts_with("kueue.x-k8s.io/pod-group-") ||
          name == kManagedLabel || metadata[kind].contains(name))
        return InvalidArgument(key, " is the launcher's to set");
      metadata[kind][name] = TextOf(value);
    }
  }
  return absl::OkStatus();
}

// Returns what all of a run's pods have.
absl::StatusOr<Json> CommonPod(const Installation& installation, const v1::ClusterSpec& cluster,
                               const v1::ExperimentStatus& status) {
  Json pod = installation.pod;
  pod.update({{"apiVersion", "v1"}, {"kind", "Pod"}});
  Json& metadata = pod["metadata"];
  DW_RETURN_IF_ERROR(AddMetadata(cluster, metadata));
  const std::string run = installation.RunName(status);
  metadata["labels"].update({{kOwnerLabel, installation.uid}, {kRunLabel, run}});
  metadata["annotations"]["dreamweir/experiment"] = status.id();
  metadata["ownerReferences"] = installation.OwnerReferences();
  Json& spec = pod["spec"];
  if (cluster.has_priority_class()) spec["priorityClassName"] = cluster.priority_class();
  if (cluster.has_scheduler()) spec["schedulerName"] = cluster.scheduler();
  if (cluster.has_service_account()) {
    DW_RETURN_IF_ERROR(CheckMayUse(installation, "cluster.service_account", "service_account",
                                   cluster.service_account()));
    spec["serviceAccountName"] = cluster.service_account();
  }
  for (Json& volume : spec["volumes"]) {
    if (volume["name"] == "credentials") volume["secret"]["secretName"] = run;
  }
  if (cluster.has_image()) spec["containers"][0]["image"] = cluster.image();
  DW_RETURN_IF_ERROR(AddEnvironment(installation, cluster, spec["containers"][0]));
  DW_RETURN_IF_ERROR(AddVolumes(installation, cluster, status, spec));
  return pod;
}

void AddPortsAndProbes(int workers, Json& container) {
  for (int local = 0; local < workers; ++local) {
    container["ports"].push_back(
        {{"name", local == 0 ? "metrics" : absl::StrCat("metrics-", local)},
         {"containerPort", kMetricsPort + local}});
  }
  const auto probe = [](int period, int failures) {
    return Json{{"httpGet", {{"path", "/metrics"}, {"port", "metrics"}}},
                {"periodSeconds", period},
                {"timeoutSeconds", 5},
                {"failureThreshold", failures}};
  };
  container.update({{"startupProbe", probe(2, 60)},
                    {"readinessProbe", probe(10, 3)},
                    {"livenessProbe", probe(20, 6)},
                    {"terminationMessagePolicy", "FallbackToLogsOnError"}});
}

std::vector<std::string> CommandFor(const Installation& installation, const WorkerGroupSpec& group,
                                    const PodShape& shape, const v1::ExperimentStatus& status,
                                    int first) {
  std::vector<std::string> command =
      WorkerCommand(group.role, group.dream, status, installation.coordinator);
  for (std::string& word : command) word = Literal(word);
  command.insert(command.end(),
                 {absl::StrCat(first), "--metrics-port", absl::StrCat(kMetricsPort), "--cores",
                  absl::StrCat(shape.cores), "--auto-device", shape.has_gpu ? "cuda" : "cpu"});
  if (shape.workers > 1)
    command.insert(command.begin() + 1, {"--ranks", absl::StrCat(shape.workers)});
  if (installation.insecure) command.emplace_back("--insecure");
  return command;
}

}  // namespace

v1::ClusterSpec ClusterOf(const v1::ExperimentSpec& spec) {
  v1::ClusterSpec cluster = spec.cluster();
  config::ApplyDefaults(cluster);
  return cluster;
}

absl::StatusOr<RunPlan> PlanRun(const Installation& installation, const v1::ExperimentSpec& spec,
                                const config::EnvFacts& env, const v1::ExperimentStatus& status) {
  const v1::ClusterSpec cluster = ClusterOf(spec);
  RunPlan plan{.name = installation.RunName(status),
               .queue = cluster.queue().empty() ? installation.queue : cluster.queue()};
  if (installation.credentials) {
    plan.secret = {
        {"metadata", {{"name", plan.name}, {"ownerReferences", installation.OwnerReferences()}}},
        {"immutable", true},
        {"stringData", rpc::WorkerCredentials(*installation.credentials, status.id())}};
  }
  DW_ASSIGN_OR_RETURN(const Json common, CommonPod(installation, cluster, status));
  for (const WorkerGroupSpec& group : WorkerGroupsOf(spec)) {
    if (group.count == 0) continue;
    DW_ASSIGN_OR_RETURN(const PodShape shape, ShapeOf(installation, spec, env, group));
    Json pod = common;
    DW_RETURN_IF_ERROR(AddPlacement(group, pod["spec"]));
    pod["metadata"]["labels"][kTeamLabel] =
        absl::StrCat(group.dream ? "dream-" : "", RoleName(group.role));
    Json& container = pod["spec"]["containers"][0];
    container["resources"] = shape.resources;
    AddPortsAndProbes(shape.workers, container);
    for (int first = 0; first < group.count; first += shape.workers) {
      PodPlan& one = plan.pods.emplace_back();
      for (int local = 0; local < shape.workers; ++local)
        one.workers.push_back(WorkerName(group.role, first + local, group.dream));
      container["command"] = CommandFor(installation, group, shape, status, first);
      pod["metadata"]["labels"][kWorkerLabel] = one.workers[0];
      pod["metadata"]["generateName"] = absl::StrCat(plan.name, "-", one.workers[0], "-");
      one.manifest = pod;
    }
  }
  return plan;
}

}  // namespace dreamweir::coordinator::kubernetes
