#include "common/config/validation.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <cmath>

#include "common/base/status.h"
#include "common/base/text.h"
#include "common/config/agent_rules.h"
#include "common/config/memory.h"
#include "common/config/parts.h"
#include "common/config/scalars.h"
#include "common/config/schema.h"

namespace dreamweir::config {
namespace {

absl::Status CheckEntry(const Entry& entry) {
  const v1::Setting& setting = SettingOf(entry.field);
  const auto refuse = [&](std::string_view rule) {
    return InvalidArgument(entry.key, " must be ", rule, ", not ",
                           FormatValue(entry.message, entry.field));
  };
  const auto bound = [&](double value) {
    return setting.bytes() ? FormatBytes(static_cast<int64_t>(value)) : FormatNumber(value);
  };
  for (const double number : NumbersOf(entry.message, entry.field)) {
    if (std::isnan(number) || (std::isinf(number) && !setting.unlimited())) return refuse("finite");
    if (setting.has_min() && number < setting.min())
      return refuse("at least " + bound(setting.min()));
    if (setting.has_max() && number > setting.max())
      return refuse("at most " + bound(setting.max()));
  }
  if (setting.choices().empty() || !IsSet(entry.message, entry.field)) return absl::OkStatus();
  const std::string value = entry.message.GetReflection()->GetString(entry.message, &entry.field);
  if (std::ranges::find(setting.choices(), value) != setting.choices().end())
    return absl::OkStatus();
  return refuse("one of " + absl::StrJoin(setting.choices(), ", "));
}

absl::Status CheckSelector(const v1::ExperimentSpec& spec) {
  const auto& selectors = SettingOf(*AgentField(spec)).selectors();
  if (selectors.empty() || std::ranges::count(selectors, spec.replay().selector()) > 0)
    return absl::OkStatus();
  return InvalidArgument("replay.selector must be ", absl::StrJoin(selectors, " or "), " for ",
                         AgentField(spec)->name(), ", not ", spec.replay().selector());
}

}  // namespace

absl::Status CheckName(std::string_view name) {
  const auto allowed = [](char letter) {
    return absl::ascii_isalnum(letter) || letter == '.' || letter == '-' || letter == '_';
  };
  if (!name.empty() && name.size() <= 64 && absl::ascii_isalnum(name[0]) &&
      std::ranges::all_of(name, allowed)) {
    return absl::OkStatus();
  }
  return InvalidArgument("name must be up to 64 letters, digits, dots, dashes and underscores, ",
                         "starting with a letter or digit, not \"", name, "\"");
}

absl::Status CheckBounds(const v1::ExperimentSpec& spec) { return ForEachEntry(spec, CheckEntry); }

absl::Status Validate(const v1::ExperimentSpec& spec) {
  DW_RETURN_IF_ERROR(CheckBounds(spec));
  DW_RETURN_IF_ERROR(CheckName(spec.name()));
  if (spec.env().id().empty()) {
    return InvalidArgument("env.id is required, for example env: {id: CartPole-v1}");
  }
  if (spec.agent().kind_case() == v1::AgentSpec::KIND_NOT_SET) {
    return InvalidArgument("agent is required, for example agent: {dreamer_v3: {size: 1m}}");
  }
  if (spec.learners().batch_size() % spec.learners().count() != 0) {
    return InvalidArgument("learners.count must divide learners.batch_size (",
                           spec.learners().batch_size(), "), which ", spec.learners().count(),
                           " does not");
  }
  if (const int streams = spec.actors().count() * spec.actors().envs();
      streams > 0 && spec.replay().shards() > streams) {
    return InvalidArgument("replay.shards must be at most the number of environments (", streams,
                           "), since each writes to one shard, not ", spec.replay().shards());
  }
  if (spec.env().image_size_size() > 2)
    return InvalidArgument("env.image_size must be [height, width]");
  if (spec.env().max_pool() && spec.env().action_repeat() < 2)
    return InvalidArgument("env.max_pool needs an env.action_repeat of at least 2");
  if (spec.actors().count() == 0 && spec.replay().preload().empty())
    return InvalidArgument(
        "actors.count must be at least 1, unless replay.preload names a dataset");
  if (!spec.replay().preload().empty() && spec.replay().selector() == "queue") {
    return InvalidArgument(
        "replay.preload cannot fill a queue, whose learner needs rows of its own policy");
  }
  DW_RETURN_IF_ERROR(CheckSelector(spec));
  return RulesOf(spec).check(spec);
}

absl::Status CheckFitsSpaces(const v1::ExperimentSpec& spec, const Spaces& spaces) {
  DW_RETURN_IF_ERROR(RulesOf(spec).check_spaces(spec, spaces));
  const double chunk = spec.actors().chunk_length();
  const double streams = 1.0 * spec.actors().count() * spec.actors().envs();
  const double length = spec.learners().sequence_length();
  const bool queue = spec.replay().selector() == "queue";
  // In a queue, a batch that is being read lies beside those that wait, perhaps all on one shard.
  const double queued = queue ? (spec.replay().queue_batches() + 2.0) *
                                        spec.learners().batch_size() * spec.replay().shards() +
                                    streams
                              : 0;
  const double untrained = RulesOf(spec).footprint(spec, spaces).untrained_rows;
  const double rows = streams * (untrained + length + 2 * chunk) + queued * length;
  if (const double needed = rows / chunk * ChunkBytes(spec, spaces, spec.actors().chunk_length());
      static_cast<double>(spec.replay().capacity()) < needed) {
    return InvalidArgument("replay.capacity must hold a sequence of each environment",
                           queue ? " and the queued batches" : "", ", which takes at least ",
                           FormatNumber(std::ceil(needed / 1024)), "KiB, not ",
                           FormatBytes(spec.replay().capacity()));
  }
  return absl::OkStatus();
}

absl::Status CheckRunsHere(const v1::ExperimentSpec& spec) {
  DW_RETURN_IF_ERROR(CheckReplayFits(spec.replay(), FindMemoryLimit()));
  if (DREAMWEIR_CUDA || (spec.learners().device() != "cuda" && spec.actors().device() != "cuda"))
    return absl::OkStatus();
  return InvalidArgument(spec.learners().device() == "cuda" ? "learners" : "actors",
                         ".device is cuda, but this build of Dreamweir has no CUDA; use cpu or "
                         "auto, or build with make CUDA=1");
}

absl::Status CheckResumable(const v1::ExperimentSpec& before, const v1::ExperimentSpec& after) {
  std::map<std::string, std::string> old_values;
  DW_RETURN_IF_ERROR(ForEachEntry(before, [&](const Entry& entry) {
    old_values[entry.key] = FormatValue(entry.message, entry.field);
    return absl::OkStatus();
  }));
  return ForEachEntry(after, [&](const Entry& entry) {
    const std::string value = FormatValue(entry.message, entry.field);
    const std::string& old_value = old_values.try_emplace(entry.key, "null").first->second;
    if (entry.resumable || value == old_value) return absl::OkStatus();
    return InvalidArgument(entry.key, " cannot change on resume: the run has ", old_value, ", not ",
                           value, "; start a new run for that");
  });
}

}  // namespace dreamweir::config
