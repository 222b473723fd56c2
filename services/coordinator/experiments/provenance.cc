#include "services/coordinator/experiments/provenance.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

#include "common/base/memory.h"
#include "common/base/process.h"

namespace dreamweir::coordinator {

v1::Hardware DescribeHardware() {
  v1::Hardware hardware;
  hardware.set_cores(AvailableCores());
  hardware.set_memory_bytes(FindMemoryLimit().bytes);
  const std::string info = ReadFile("/proc/cpuinfo", 0, 4096).value_or("");
  for (const std::string_view line : absl::StrSplit(info, '\n')) {
    if (line.starts_with("model name"))
      hardware.set_cpu(absl::StripAsciiWhitespace(line.substr(line.find(':') + 1)));
  }
  return hardware;
}

}  // namespace dreamweir::coordinator
