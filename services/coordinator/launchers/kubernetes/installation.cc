#include "services/coordinator/launchers/kubernetes/installation.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_format.h>

#include <regex>

#include "common/base/checksum.h"
#include "common/base/status.h"

namespace dreamweir::coordinator::kubernetes {

absl::StatusOr<Installation> Installation::Read(const Api& api, const std::string& config_map) {
  DW_ASSIGN_OR_RETURN(const Json object, api.Call("GET", "configmaps/" + config_map));
  const auto read = [&]() -> absl::StatusOr<Installation> {
    const Json& data = object.at("data");
    const Json settings = Json::parse(data.at("settings.json").get<std::string>());
    return Installation{.name = config_map,
                        .uid = object.at("metadata").at("uid"),
                        .pod = Json::parse(data.at("pod.json").get<std::string>()),
                        .gpus_per_node = settings.at("gpusPerNode"),
                        .queue = settings.at("queue"),
                        .reserved = settings.at("reserved")};
  };
  return Annotate(CatchExceptions(read), "the ConfigMap " + config_map);
}

std::string Installation::RunName(const v1::ExperimentStatus& status) const {
  std::string slug = absl::AsciiStrToLower(status.id().substr(0, 20));
  std::ranges::replace_if(slug, [](char letter) { return !absl::ascii_isalnum(letter); }, '-');
  return absl::StrFormat("dw-%s-%08x", slug,
                         Checksum(absl::StrCat(uid, "/", status.id(), "/", status.starts())));
}

bool Installation::IsReserved(const std::string& kind, const std::string& object) const {
  return reserved.contains(absl::StrCat(kind, "/", object)) ||
         (kind == "secret" && object.size() < 64 &&
          std::regex_match(object, std::regex("dw-.*-[0-9a-f]{8}")));
}

Json Installation::OwnerReferences() const {
  return {{{"apiVersion", "v1"}, {"kind", "ConfigMap"}, {"name", name}, {"uid", uid}}};
}

}  // namespace dreamweir::coordinator::kubernetes
