#pragma once

#include <absl/status/statusor.h>

#include <nlohmann/json.hpp>
#include <string>

#include "common/base/files.h"

namespace dreamweir::coordinator::kubernetes {

using Json = nlohmann::json;

// The API server, as a pod's service account sees it, within that pod's namespace. Thread-safe.
class Api {
 public:
  // `account` has the files token, ca.crt and namespace. The server's address comes from the
  // variables that every pod has.
  static absl::StatusOr<Api> InCluster(const Path& account);

  // `resource` is such as "pods/NAME" or "statefulsets?labelSelector=...". PATCH is a merge patch.
  // A refusal has the server's reason, and anything that may pass is Unavailable.
  absl::StatusOr<Json> Call(const std::string& method, const std::string& resource,
                            const Json& body = {}) const;

 private:
  Path account_;
  std::string server_, namespace_;
};

}  // namespace dreamweir::coordinator::kubernetes
