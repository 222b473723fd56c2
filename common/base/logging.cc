#include "common/base/logging.h"

#include <absl/log/globals.h>
#include <absl/log/initialize.h>
#include <spdlog/cfg/env.h>
#include <spdlog/pattern_formatter.h>
#include <spdlog/sinks/basic_file_sink.h>
#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>

#include <cstdlib>

#include "common/base/pinned_directory.h"
#include "common/base/status.h"

namespace dreamweir {
namespace {

constexpr char kPattern[] = "%Y-%m-%d %H:%M:%S.%e %^%l%$ %n: %*";

// Prints a message with real paths in place of PinnedDirectory's /proc paths.
class MessageFlag final : public spdlog::custom_flag_formatter {
 public:
  void format(const spdlog::details::log_msg& message, const std::tm& /*time*/,
              spdlog::memory_buf_t& line) override {
    line.append(WithRealPaths({message.payload.data(), message.payload.size()}));
  }
  std::unique_ptr<custom_flag_formatter> clone() const override {
    return std::make_unique<MessageFlag>();
  }
};

std::unique_ptr<spdlog::formatter> MakeFormatter() {
  auto formatter = std::make_unique<spdlog::pattern_formatter>();
  formatter->add_flag<MessageFlag>('*').set_pattern(kPattern);
  return formatter;
}

}  // namespace

void InitLogging(const std::string& name) {
  spdlog::set_default_logger(spdlog::stderr_color_mt(name));
  spdlog::set_formatter(MakeFormatter());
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
    logger.sinks().back()->set_formatter(MakeFormatter());
    logger.flush_on(spdlog::level::trace);
    return absl::OkStatus();
  });
}

}  // namespace dreamweir
