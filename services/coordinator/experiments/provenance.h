// Describes the build and the machine, for a run's records.
#pragma once

#include "dreamweir/v1/coordinator.pb.h"

namespace dreamweir::coordinator {

// This is the commit that the program was built from, with "-dirty" if files differed, or
// "unknown".
extern const char kRevision[];

// Returns this machine's CPU model, available cores and memory limit.
v1::Hardware DescribeHardware();

}  // namespace dreamweir::coordinator
