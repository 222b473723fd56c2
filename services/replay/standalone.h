#pragma once

namespace dreamweir::replay {

// Runs main() for a shard without a coordinator, and returns the exit code.
int RunStandalone(int argc, char** argv);

}  // namespace dreamweir::replay
