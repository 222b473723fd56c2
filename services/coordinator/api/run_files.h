#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/status.h>

#include "common/run/run_directory.h"
#include "dreamweir/v1/coordinator.pb.h"

namespace dreamweir::coordinator {

// Passes the files that `request` asks for to `send`, in pieces. Returns Cancelled if `send`
// returns false. The run may be live.
absl::Status SendFiles(const RunDirectory& run, const v1::FetchRequest& request,
                       absl::FunctionRef<bool(const v1::FetchResponse&)> send);

}  // namespace dreamweir::coordinator
