// What a run records of where it came from.
#pragma once

#include "dreamweir/v1/coordinator.pb.h"

namespace dreamweir::coordinator {

// The commit that this program was built from, with "-dirty" if files differed; or "unknown".
extern const char kRevision[];

// Of this machine.
v1::Hardware DescribeHardware();

}  // namespace dreamweir::coordinator
