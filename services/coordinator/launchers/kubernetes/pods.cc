#include "services/coordinator/launchers/kubernetes/pods.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/time/clock.h>

#include "services/coordinator/launchers/kubernetes/installation.h"

namespace dreamweir::coordinator::kubernetes {
namespace {

Json At(const Json& object, const char* pointer) {
  return object.value(Json::json_pointer(pointer), Json::object());
}

// The reason, and the last line of the message.
std::string Reason(const Json& state) {
  const std::string whole = state.value("message", "");
  const std::string_view message = absl::StripAsciiWhitespace(whole);
  return absl::StrCat(state.value("reason", "Unknown"), message.empty() ? "" : ": ",
                      message.substr(message.rfind('\n') + 1));
}

// A mesh or a log shipper may have added others, and the kubelet lists them by name.
Json WorkersContainer(const Json& pod) {
  for (const Json& container : At(pod, "/status/containerStatuses")) {
    if (container.value("name", "") == "worker") return container;
  }
  return Json::object();
}

void ReadDeletion(const Json& object, Pod& pod) {
  constexpr absl::Duration kSlack = absl::Seconds(10);
  const Json metadata = At(object, "/metadata");
  const std::string phase = At(object, "/status").value("phase", "");
  const bool has_ended = phase == "Failed" || phase == "Succeeded";
  absl::Time deadline;
  pod.is_deleted = absl::ParseTime(absl::RFC3339_full, metadata.value("deletionTimestamp", ""),
                                   &deadline, nullptr);
  pod.is_gone =
      pod.is_deleted && (has_ended || metadata.value("deletionGracePeriodSeconds", 0) == 0);
  pod.is_overdue = pod.is_deleted && !pod.is_gone && absl::Now() > deadline + kSlack;
  if (!pod.is_deleted && !has_ended) return;
  const std::string message = absl::AsciiStrToLower(At(object, "/status").value("message", ""));
  pod.has_filled_disk =
      absl::StrContains(message, "ephemeral") || absl::StrContains(message, "emptydir");
  pod.disruption = pod.is_deleted ? "its pod was deleted" : Reason(object["status"]);
  for (const Json& condition : At(object, "/status/conditions")) {
    const std::string type = condition.value("type", "");
    if ((type == "DisruptionTarget" || type == "TerminationTarget") &&
        condition.value("status", "") == "True")
      pod.disruption = Reason(condition);
  }
}

}  // namespace

Pod Pod::Read(const Json& object) {
  const Json metadata = At(object, "/metadata");
  const Json labels = At(metadata, "/labels");
  Pod pod{.name = metadata.value("name", ""),
          .uid = metadata.value("uid", ""),
          .run = labels.value(kRunLabel, ""),
          .worker = labels.value(kWorkerLabel, ""),
          .group = labels.value(kGroupLabel, ""),
          .node = At(object, "/spec").value("nodeName", ""),
          .is_gated = !At(object, "/spec/schedulingGates").empty(),
          .obstacle = "its pod to start"};
  if (!absl::SimpleAtoi(At(metadata, "/annotations").value(kGroupSizeAnnotation, ""),
                        &pod.group_size))
    pod.group_size = 0;
  ReadDeletion(object, pod);
  for (const Json& condition : At(object, "/status/conditions")) {
    if (condition.value("type", "") == "PodScheduled" && condition.value("status", "") == "False")
      pod.obstacle = absl::StrCat("a node (", Reason(condition), ")");
  }
  if (pod.is_gated)
    pod.obstacle = "its turn in the queue " + labels.value(kQueueLabel, "of the cluster");
  const Json container = WorkersContainer(object);
  const Json state = At(container, "/state");
  const Json ended = state.value("terminated", At(container, "/lastState/terminated"));
  // A restart is counted when the next container starts.
  pod.endings =
      container.value("restartCount", 0) + (!ended.empty() && !state.contains("running") ? 1 : 0);
  if (!ended.empty())
    pod.ending =
        absl::StrCat("exited with status ", ended.value("exitCode", 0), " (", Reason(ended), ")");
  if (state.contains("waiting"))
    pod.obstacle = absl::StrCat("its container (", Reason(state["waiting"]), ")");
  if (!ended.empty()) absl::StrAppend(&pod.obstacle, "; the last one ", pod.ending);
  return pod;
}

}  // namespace dreamweir::coordinator::kubernetes
