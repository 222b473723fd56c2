#include "common/telemetry/episode_log.h"

#include <cstdlib>
#include <nlohmann/json.hpp>
#include <utility>

#include "common/base/status.h"
#include "common/telemetry/scalar_log.h"

namespace dreamweir::telemetry {

void EpisodeLog::Add(double episode_return, int64_t length) {
  ++episodes_;
  returns_ += episode_return;
  lengths_ += length;
}

bool EpisodeLog::IsDue(int64_t env_steps) const {
  constexpr int64_t kSpacing = 500;  // A line spans at least 1 / kSpacing of all steps so far.
  return std::abs(env_steps - written_steps_) > env_steps / kSpacing;
}

void EpisodeLog::Write(int64_t env_steps, WriteQueue& writes) {
  if (episodes_ == 0) return;
  const auto count = static_cast<double>(episodes_);
  const nlohmann::ordered_json line = {{"env_steps", env_steps},
                                       {"start", start_},
                                       {"episodes", episodes_},
                                       {"mean_return", returns_ / count},
                                       {"mean_length", static_cast<double>(lengths_) / count}};
  writes.Post([path = path_, text = line.dump() + "\n"] {
    DW_RETURN_IF_ERROR(EndTornLine(path));
    return AppendToFile(path, text);
  });
  written_steps_ = env_steps;
  episodes_ = lengths_ = 0;
  returns_ = 0;
}

}  // namespace dreamweir::telemetry
