#include "common/config/checks/validation.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_join.h>
#include <utf8_validity.h>

#include <algorithm>
#include <cmath>

#include "common/base/process.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/config/agent_rules.h"
#include "common/config/env_settings.h"
#include "common/config/loop_plan.h"
#include "common/config/resources/memory.h"
#include "common/config/schema/parts.h"
#include "common/config/schema/scalars.h"
#include "common/config/schema/schema.h"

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

absl::Status CheckSelector(const LoopPlan& loop) {
  const std::string& selector = loop.spec.replay().selector();
  if (loop.trainee != Trainee::kAgent) {
    if (selector != "prioritized" && selector != "queue") return absl::OkStatus();
    return InvalidArgument(
        "replay.selector must be uniform, recency or newest_quarter for a dream's model, not ",
        selector, "; the agent learns from dream.replay");
  }
  const auto& selectors = SettingOf(*AgentField(loop.spec)).selectors();
  if (selectors.empty() || std::ranges::count(selectors, selector) > 0) return absl::OkStatus();
  return InvalidArgument(loop.Key("replay.selector"), " must be ", absl::StrJoin(selectors, " or "),
                         " for ", AgentField(loop.spec)->name(), ", not ", selector);
}

absl::Status CheckLoop(const LoopPlan& loop) {
  const v1::ExperimentSpec& spec = loop.spec;
  if (spec.learners().batch_size() % spec.learners().count() != 0) {
    return InvalidArgument(loop.Key("learners.count"), " must divide ",
                           loop.Key("learners.batch_size"), " (", spec.learners().batch_size(),
                           "), which ", spec.learners().count(), " does not");
  }
  if (const int streams = spec.actors().count() * spec.actors().envs();
      streams > 0 && spec.replay().shards() > streams) {
    return InvalidArgument(loop.Key("replay.shards"),
                           " must be at most the number of environments (", streams,
                           "), since each writes to one shard, not ", spec.replay().shards());
  }
  if (loop.step_source == StepSource::kDream && spec.actors().processes() > 1)
    return InvalidArgument("dream.actors.processes must be 1, since a dream runs inside its actor");
  if (spec.actors().processes() > spec.actors().envs()) {
    return InvalidArgument("actors.processes must be at most actors.envs (", spec.actors().envs(),
                           "), not ", spec.actors().processes());
  }
  if (!spec.replay().preload().empty() && spec.replay().selector() == "queue") {
    return InvalidArgument(
        "replay.preload cannot fill a queue, whose learner needs rows of its own policy");
  }
  DW_RETURN_IF_ERROR(CheckSelector(loop));
  return RulesOf(spec).Check(spec);
}

absl::Status CheckDream(const v1::ExperimentSpec& spec) {
  const v1::DreamSpec& dream = spec.dream();
  if (spec.stop().has_dream_steps() && !(spec.has_dream() && HasAgent(spec)))
    return InvalidArgument("stop.dream_steps needs a dream, and an agent to dream it");
  if (!spec.has_dream()) return absl::OkStatus();
  if (dream.model_case() == v1::DreamSpec::MODEL_NOT_SET)
    return InvalidArgument("dream needs a model, for example dream: {preset: quick}");
  if (dream.has_preset() && !dream.has_diffusion())
    return InvalidArgument("dream.preset is for the diffusion model; unset it");
  if (dream.frozen() && dream.init_from().empty())
    return InvalidArgument("dream.frozen needs dream.init_from, the model to keep");
  if (dream.frozen() && dream.learners().count() > 1)
    return InvalidArgument(
        "dream.learners.count must be 1 for a frozen model, which it only serves");
  if (!dream.replay().preload().empty())
    return InvalidArgument("dream.replay.preload cannot be set; real rows go to replay.preload");
  if (HasAgent(spec)) {
    return dream.actors().count() > 0
               ? absl::OkStatus()
               : InvalidArgument(
                     "dream.actors.count must be at least 1, or the agent gets no rows");
  }
  if (spec.actors().count() > 0 || dream.frozen()) {
    return InvalidArgument("agent is required, unless only the dream's model is trained, ",
                           "with actors.count=0 and replay.preload");
  }
  if (spec.stop().has_eval_return()) return InvalidArgument("stop.eval_return needs an agent");
  return absl::OkStatus();
}

absl::Status CheckLockStep(const v1::ExperimentSpec& spec) {
  for (const auto& [key, count] : {std::pair{"actors.count", spec.actors().count()},
                                   {"replay.shards", spec.replay().shards()},
                                   {"learners.count", spec.learners().count()}}) {
    if (count != 1) return InvalidArgument("deterministic needs ", key, " to be 1, not ", count);
  }
  if (spec.has_dream()) return InvalidArgument("deterministic cannot be had with a dream");
  if (std::isinf(spec.replay().ratio()) && spec.replay().selector() != "queue")
    return InvalidArgument("deterministic needs a replay.ratio other than unlimited");
  return absl::OkStatus();
}

absl::Status CheckCapacity(const LoopPlan& loop, const Spaces& spaces) {
  const v1::ExperimentSpec& spec = loop.spec;
  const double chunk = spec.actors().chunk_length();
  const double streams = 1.0 * spec.actors().count() * spec.actors().envs();
  const double length = spec.learners().sequence_length();
  const bool queue = spec.replay().selector() == "queue";
  // In a queue, a batch that is being read lies beside those that wait, perhaps all on one shard.
  const double queued = queue ? (spec.replay().queue_batches() + 2.0) *
                                        spec.learners().batch_size() * spec.replay().shards() +
                                    streams
                              : 0;
  const double untrained = RulesOf(spec).FootprintOf(spec, spaces).untrained_rows;
  const double rows = streams * (untrained + length + 2 * chunk) + queued * length;
  if (const double needed = rows / chunk * ChunkBytes(spec, spaces, spec.actors().chunk_length());
      static_cast<double>(spec.replay().capacity()) < needed) {
    return InvalidArgument(loop.Key("replay.capacity"), " must hold a sequence of each environment",
                           queue ? " and the queued batches" : "", ", which takes at least ",
                           FormatNumber(std::ceil(needed / 1024)), "KiB, not ",
                           FormatBytes(spec.replay().capacity()));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckName(std::string_view name) {
  constexpr size_t kMostBytes = 200;  // A file's name has 255, with what is added to this one.
  const auto allowed = [](char letter) {
    return !absl::ascii_isascii(letter) || absl::ascii_isalnum(letter) || letter == '.' ||
           letter == '-' || letter == '_';
  };
  const auto begins_letter = [](char byte) { return (byte & 0xc0) != 0x80; };
  // In UTF-8, these begin the controls, spaces and punctuation that could disguise a name.
  const auto has = [&](std::string_view start) { return absl::StrContains(name, start); };
  if (!name.empty() && name.size() <= kMostBytes &&
      std::ranges::count_if(name, begins_letter) <= 64 && !absl::ascii_ispunct(name[0]) &&
      std::ranges::all_of(name, allowed) && utf8_range::IsStructurallyValid(name) && !has("\xc2") &&
      !has("\xe2\x80") && !has("\xe2\x81")) {
    return absl::OkStatus();
  }
  return InvalidArgument("name must be up to 64 letters, digits, dots, dashes and underscores, ",
                         "starting with a letter or digit, not \"", name, "\"");
}

absl::Status CheckBounds(const v1::ExperimentSpec& spec) { return ForEachEntry(spec, CheckEntry); }

absl::Status Validate(const v1::ExperimentSpec& spec) {
  DW_RETURN_IF_ERROR(CheckBounds(spec));
  DW_RETURN_IF_ERROR(CheckName(spec.name()));
  DW_RETURN_IF_ERROR(CheckEnv(spec.env(), "env"));
  if (spec.evaluation().has_env())
    DW_RETURN_IF_ERROR(CheckEnv(EvaluationEnvOf(spec), "evaluation.env"));
  if (!HasAgent(spec) && !spec.has_dream()) {
    return InvalidArgument("agent is required, for example agent: {dreamer_v3: {size: 1m}}");
  }
  const bool needs_real_rows = !spec.dream().frozen() || spec.dream().spawn().empty();
  if (spec.actors().count() == 0 && spec.replay().preload().empty() && needs_real_rows)
    return InvalidArgument(
        "actors.count must be at least 1, unless replay.preload names a dataset");
  if (spec.evaluation().episodes() == 0 && spec.stop().has_eval_return())
    return InvalidArgument("stop.eval_return cannot be met while evaluation.episodes is 0");
  DW_RETURN_IF_ERROR(CheckDream(spec));
  if (spec.deterministic()) DW_RETURN_IF_ERROR(CheckLockStep(spec));
  for (const LoopPlan& loop : LoopsOf(spec)) DW_RETURN_IF_ERROR(CheckLoop(loop));
  return absl::OkStatus();
}

absl::Status CheckFitsSpaces(const v1::ExperimentSpec& spec, const Spaces& spaces) {
  for (const LoopPlan& loop : LoopsOf(spec)) {
    if (!spaces.critic_observations.empty() && !RulesOf(loop.spec).reads_critic_observations()) {
      return InvalidArgument(
          "env.critic_observations needs a model-free actor-critic such as ppo, ",
          "and no dream; leave those keys out with env.observations");
    }
    DW_RETURN_IF_ERROR(RulesOf(loop.spec).CheckSpaces(loop.spec, spaces));
    DW_RETURN_IF_ERROR(CheckCapacity(loop, spaces));
  }
  return absl::OkStatus();
}

absl::Status CheckRunsHere(const v1::ExperimentSpec& spec, const EnvFacts& env) {
  const MemoryLimit whole = FindMemoryLimit();
  MemoryLimit memory = whole;
  for (const LoopPlan& loop : LoopsOf(spec)) {
    if (const absl::Status fits = CheckReplayFits(loop.spec.replay(), memory); !fits.ok())
      return InvalidArgument(loop.Key(fits.message()));
    memory.bytes -= loop.spec.replay().capacity();
    memory.owner += ", beside the real rows,";
    const bool learners = loop.spec.learners().device() == "cuda";
    if (DREAMWEIR_CUDA || CountFakeGpus() > 0) continue;
    if (!learners && loop.spec.actors().device() != "cuda") continue;
    return InvalidArgument(loop.Key(learners ? "learners" : "actors"),
                           ".device is cuda, but this build of Dreamweir has no CUDA; use cpu or "
                           "auto, or build with make CUDA=1");
  }
  if (EstimateMemory(spec, env).total() <= static_cast<double>(whole.bytes))
    return absl::OkStatus();
  return InvalidArgument(
      "the experiment does not fit: ", whole.owner, " has only ",
      RoundBytes(static_cast<double>(whole.bytes)),
      ". Lower the batch, the model's size, the environments or replay.capacity. ",
      DescribeMemory(spec, env));
}

}  // namespace dreamweir::config
