#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/status.h>

#include "common/run/run_directory.h"
#include "dreamweir/v1/coordinator.pb.h"

namespace dreamweir::coordinator {

using PieceSink = absl::FunctionRef<bool(const v1::FetchResponse&)>;

// Passes the files that `request` asks for to `send`, in pieces. Returns Cancelled if `send`
// returns false. The run may be live.
absl::Status SendFiles(const RunDirectory& run, const v1::FetchRequest& request, PieceSink send);
// Does the same for a run in object storage.
absl::Status SendObjects(const std::string& url, const v1::FetchRequest& request, PieceSink send);

}  // namespace dreamweir::coordinator
