#include "common/base/logging.h"

#include <absl/log/globals.h>
#include <absl/log/initialize.h>
#include <spdlog/cfg/env.h>
#include <spdlog/sinks/basic_file_sink.h>
#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>

#include <cstdlib>

#include "common/base/status.h"

namespace dreamweir {
namespace {

constexpr char kPattern[] = "%Y-%m-%d %H:%M:%S.%e %^%l%$ %n: %v";

}  // namespace

void InitLogging(const std::string& name) {
  spdlog::set_default_logger(spdlog::stderr_color_mt(name));
  spdlog::set_pattern(kPattern);
  spdlog::cfg::load_env_levels();
  // gRPC logs through Abseil, and tells of each connection that the other side closes.
  absl::InitializeLog();
  const bool debugging =
      std::getenv("GRPC_VERBOSITY") != nullptr || std::getenv("GRPC_TRACE") != nullptr;
  absl::SetStderrThreshold(debugging ? absl::LogSeverity::kInfo : absl::LogSeverity::kWarning);
}

absl::Status AlsoLogTo(const Path& file, spdlog::logger& logger) {
  return CatchExceptions([&] {
    logger.sinks().push_back(std::make_shared<spdlog::sinks::basic_file_sink_mt>(file.string()));
    logger.sinks().back()->set_pattern(kPattern);
    logger.flush_on(spdlog::level::trace);
    return absl::OkStatus();
  });
}

}  // namespace dreamweir
