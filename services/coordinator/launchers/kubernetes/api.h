#pragma once

#include <absl/status/statusor.h>

#include <nlohmann/json.hpp>
#include <string>

#include "common/base/files.h"

namespace dreamweir::coordinator::kubernetes {

using Json = nlohmann::json;

// Calls the Kubernetes API server as a pod's service account, within that pod's namespace. It is
// thread-safe.
class Api {
 public:
  static constexpr std::string_view kCore = "api/v1";

  // Makes a client from the directory `account`, which has the files token, ca.crt and namespace.
  // The server's address comes from the environment variables that every pod has.
  static absl::StatusOr<Api> InCluster(const Path& account);

  // Sends one request for a `resource` such as "pods/NAME" or "pods?labelSelector=...", of the
  // API `group`. An error has the server's reason, and one that may pass is Unavailable.
  absl::StatusOr<Json> Call(const std::string& method, const std::string& resource,
                            const Json& body = {}, std::string_view group = kCore) const;
  // Deletes a resource, unless it is gone or is not the one that the options' preconditions name.
  absl::Status Delete(const std::string& resource, const Json& options = Json::object(),
                      std::string_view group = kCore) const;

 private:
  Path account_;
  std::string server_, namespace_;
};

}  // namespace dreamweir::coordinator::kubernetes
