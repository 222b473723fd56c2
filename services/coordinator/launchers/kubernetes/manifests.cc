#include "services/coordinator/launchers/kubernetes/manifests.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_replace.h>
#include <google/protobuf/util/json_util.h>

#include "common/base/checksum.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/config/yaml/reader.h"
#include "common/run/summary.h"
#include "services/coordinator/launchers/launcher.h"

namespace dreamweir::coordinator::kubernetes {
namespace {

constexpr int kMetricsPort = 9400;

Json ToJson(const google::protobuf::Struct& mapping) {
  std::string text;
  return google::protobuf::util::MessageToJsonString(mapping, &text).ok() ? Json::parse(text)
                                                                          : Json::object();
}

std::string TextOf(const Json& scalar) {
  return scalar.is_string() ? scalar.get<std::string>() : scalar.dump();
}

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

Json FromField(const char* name, const char* path) {
  return {{"name", name}, {"valueFrom", {{"fieldRef", {{"fieldPath", path}}}}}};
}

absl::Status AddEnvironment(const v1::ClusterSpec& cluster, Json& container) {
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
    env.push_back(
        {{"name", name},
         {"valueFrom",
          {{"secretKeyRef", {{"name", TextOf(value["secret"])}, {"key", TextOf(value["key"])}}}}}});
  }
  env.push_back(FromField("DREAMWEIR_HOST", "status.podIP"));
  env.push_back(FromField("DREAMWEIR_INDEX", "metadata.labels['apps.kubernetes.io/pod-index']"));
  return absl::OkStatus();
}

absl::Status AddVolumes(const v1::ClusterSpec& cluster, const v1::ExperimentStatus& status,
                        Json& pod) {
  Json& mounts = pod["containers"][0]["volumeMounts"];
  const auto add = [&](const std::string& name, const std::string& path, const char* kind,
                       const Json& source) {
    pod["volumes"].push_back({{"name", name}, {kind, source}});
    mounts.push_back({{"name", name}, {"mountPath", path}});
  };
  // The chart mounts all runs read-only.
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
    if (volume.contains("claim"))
      add(name, path, "persistentVolumeClaim", {{"claimName", TextOf(volume["claim"])}});
    if (volume.contains("config_map"))
      add(name, path, "configMap", {{"name", TextOf(volume["config_map"])}});
    if (volume.contains("secret"))
      add(name, path, "secret", {{"secretName", TextOf(volume["secret"])}});
    mounts.back()["readOnly"] = volume.value("read_only", Json(false)) != false;
  }
  return absl::OkStatus();
}

void AddResources(const WorkerGroupSpec& group, Json& container) {
  Json limits = ToJson(group.pod.resources());
  for (Json& amount : limits) amount = TextOf(amount);
  if (group.pod.has_memory()) limits["memory"] = absl::StrCat(group.pod.memory());
  if (const int gpus = group.pod.has_gpus() ? group.pod.gpus() : int{group.needs_gpu}; gpus > 0)
    limits["nvidia.com/gpu"] = absl::StrCat(gpus);
  for (const auto& [name, amount] : limits.items())
    container["resources"]["limits"][name] = container["resources"]["requests"][name] = amount;
  if (group.pod.has_cpus())
    container["resources"]["requests"]["cpu"] =
        absl::StrCat(std::llround(1000 * group.pod.cpus()), "m");
}

std::string PodKey(const WorkerGroupSpec& group) {
  const char* section = group.role == v1::ROLE_REPLAY    ? "replay"
                        : group.role == v1::ROLE_ACTOR   ? "actors"
                        : group.role == v1::ROLE_LEARNER ? "learners"
                                                         : "evaluation";
  return absl::StrCat(group.dream ? "dream." : "", section, ".pod");
}

absl::Status AddPlacement(const WorkerGroupSpec& group, Json& pod) {
  const Json labels = ToJson(group.pod.node_selector());
  for (const auto& [label, value] : labels.items()) pod["nodeSelector"][label] = TextOf(value);
  const Json tolerations = ToJson(group.pod.tolerations());
  for (const auto& [taint, own] : tolerations.items()) {
    DW_RETURN_IF_ERROR(
        CheckKeys(PodKey(group) + ".tolerations." + taint, own, {"value", "effect", "seconds"}));
    Json toleration = {{"key", taint}, {"operator", own.contains("value") ? "Equal" : "Exists"}};
    if (own.contains("value")) toleration["value"] = TextOf(own["value"]);
    if (own.contains("effect")) toleration["effect"] = own["effect"];
    if (own.contains("seconds")) toleration["tolerationSeconds"] = own["seconds"];
    pod["tolerations"].push_back(toleration);
  }
  return absl::OkStatus();
}

void AddProgram(const Installation& installation, const WorkerGroupSpec& group,
                const v1::ExperimentStatus& status, Json& container) {
  std::vector<std::string> command =
      WorkerCommand(group.role, group.dream, status, installation.coordinator);
  for (std::string& word : command) word = Literal(word);
  command.insert(command.end(),
                 {"$(DREAMWEIR_INDEX)", "--metrics-port", absl::StrCat(kMetricsPort)});
  if (installation.insecure) command.emplace_back("--insecure");
  const auto probe = [](int period, int failures) {
    return Json{{"httpGet", {{"path", "/metrics"}, {"port", "metrics"}}},
                {"periodSeconds", period},
                {"timeoutSeconds", 5},
                {"failureThreshold", failures}};
  };
  container.update({{"command", command},
                    {"ports", {{{"name", "metrics"}, {"containerPort", kMetricsPort}}}},
                    {"startupProbe", probe(2, 60)},
                    {"readinessProbe", probe(10, 3)},
                    {"livenessProbe", probe(20, 6)},
                    {"terminationMessagePolicy", "FallbackToLogsOnError"}});
}

}  // namespace

absl::StatusOr<Installation> Installation::Read(const Api& api, const std::string& config_map) {
  DW_ASSIGN_OR_RETURN(const Json object, api.Call("GET", "configmaps/" + config_map));
  return Annotate(CatchExceptions([&]() -> absl::StatusOr<Installation> {
                    return Installation{
                        config_map, object.at("metadata").at("uid"),
                        Json::parse(object.at("data").at("pod.json").get<std::string>())};
                  }),
                  "the ConfigMap " + config_map);
}

std::string RunName(const Installation& installation, const v1::ExperimentStatus& status) {
  std::string slug = absl::AsciiStrToLower(status.id().substr(0, 20));
  std::ranges::replace_if(slug, [](char letter) { return !absl::ascii_isalnum(letter); }, '-');
  return absl::StrFormat(
      "dw-%s-%08x", slug,
      Checksum(absl::StrCat(installation.uid, "/", status.id(), "/", status.starts())));
}

std::string WorkerGroupName(v1::Role role, bool dream) {
  return absl::StrCat(dream ? "dream-" : "", RoleName(role));
}

v1::ClusterSpec ClusterOf(const v1::ExperimentSpec& spec) {
  v1::ClusterSpec cluster = spec.cluster();
  config::ApplyDefaults(cluster);
  return cluster;
}

absl::StatusOr<std::vector<Json>> StatefulSets(const Installation& installation,
                                               const v1::ExperimentSpec& spec,
                                               const v1::ExperimentStatus& status) {
  const v1::ClusterSpec cluster = ClusterOf(spec);
  const std::string run = RunName(installation, status);
  std::vector<Json> sets;
  for (const WorkerGroupSpec& group : WorkerGroupsOf(spec)) {
    if (group.count == 0) continue;
    const std::string name = WorkerGroupName(group.role, group.dream);
    const Json selector = {{kOwnerLabel, installation.uid}, {kRunLabel, run}, {kTeamLabel, name}};
    Json pod = installation.pod;
    pod["metadata"]["labels"].update(selector);
    pod["metadata"]["annotations"]["dreamweir/experiment"] = status.id();
    Json& container = pod["spec"]["containers"][0];
    if (cluster.has_image()) container["image"] = cluster.image();
    AddProgram(installation, group, status, container);
    AddResources(group, container);
    DW_RETURN_IF_ERROR(AddEnvironment(cluster, container));
    DW_RETURN_IF_ERROR(AddVolumes(cluster, status, pod["spec"]));
    DW_RETURN_IF_ERROR(AddPlacement(group, pod["spec"]));

    Json metadata = pod["metadata"];
    metadata["name"] = absl::StrCat(run, "-", name);
    metadata["ownerReferences"] = {{{"apiVersion", "v1"},
                                    {"kind", "ConfigMap"},
                                    {"name", installation.name},
                                    {"uid", installation.uid}}};
    sets.push_back({{"apiVersion", "apps/v1"},
                    {"kind", "StatefulSet"},
                    {"metadata", metadata},
                    {"spec",
                     {{"replicas", group.count},
                      {"serviceName", run},
                      {"podManagementPolicy", "Parallel"},
                      {"selector", {{"matchLabels", selector}}},
                      {"template", pod}}}});
  }
  return sets;
}

}  // namespace dreamweir::coordinator::kubernetes
