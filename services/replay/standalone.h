#pragma once

namespace dreamweir::replay {

// The whole of main() for a shard without a coordinator.
int RunStandalone(int argc, char** argv);

}  // namespace dreamweir::replay
