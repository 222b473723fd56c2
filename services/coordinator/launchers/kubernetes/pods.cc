#include "services/coordinator/launchers/kubernetes/pods.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>

#include "services/coordinator/launchers/kubernetes/manifests.h"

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

}  // namespace

Pod Pod::Read(const Json& object) {
  const Json metadata = At(object, "/metadata");
  const std::string name = metadata.value("name", "");
  Pod pod{.name = name,
          .uid = metadata.value("uid", ""),
          .worker = At(metadata, "/labels").value(kTeamLabel, "") + name.substr(name.rfind('-')),
          .scheduled = At(object, "/spec").contains("nodeName"),
          .obstacle = "its pod to start"};
  for (const Json& condition : At(object, "/status/conditions")) {
    if (condition.value("type", "") == "PodScheduled" && condition.value("status", "") == "False")
      pod.obstacle = absl::StrCat("a node (", Reason(condition), ")");
  }
  const Json container = At(object, "/status/containerStatuses/0");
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
