#pragma once

#include <stop_token>
#include <string>

namespace dreamweir::coordinator {

// Runs `dreamweir web` on `listen` until `stop`, and restarts it if it dies. The page is an
// ordinary client of the coordinator at `coordinator`, which it asks about each visitor's token. If
// it cannot start, that is logged, and the coordinator goes on without it.
void KeepWebPage(const std::string& listen, const std::string& coordinator, bool insecure,
                 const std::stop_token& stop);

}  // namespace dreamweir::coordinator
