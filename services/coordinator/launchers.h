#pragma once

#include <memory>
#include <string>

#include "common/data/run_directory.h"
#include "services/coordinator/crew.h"

namespace dreamweir::coordinator {

// Starts child processes. It must always be called from one long-lived thread, whose death they
// would take for the coordinator's.
std::unique_ptr<Launcher> MakeLocalLauncher(std::string experiment, std::string coordinator,
                                            RunDirectory run);

// Starts nothing, and knows of workers only what they report.
std::unique_ptr<Launcher> MakeManualLauncher();

}  // namespace dreamweir::coordinator
