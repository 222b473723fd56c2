#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include <stop_token>
#include <string>

namespace dreamweir::cli {

// Serves the play page on loopback until `stop`. `answer` gets the JSON that the page posts, one
// request at a time and always on one thread. `announce` gets the page's address.
absl::Status ServePage(int port,
                       absl::FunctionRef<absl::StatusOr<std::string>(const std::string&)> answer,
                       absl::FunctionRef<void(const std::string&)> announce,
                       const std::stop_token& stop);

}  // namespace dreamweir::cli
