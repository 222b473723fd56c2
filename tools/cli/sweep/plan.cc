#include "tools/cli/sweep/plan.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include <map>
#include <set>

#include "common/base/checksum.h"
#include "common/base/status.h"
#include "common/config/command_line.h"
#include "common/config/yaml/writer.h"

namespace dreamweir::cli {
namespace {

constexpr size_t kMostRuns = 10'000;

using Assignments = std::vector<std::string>;

std::string KeyOf(const std::string& assignment) {
  return std::string(absl::StripAsciiWhitespace(assignment.substr(0, assignment.find('='))));
}

absl::StatusOr<std::vector<Assignments>> Combine(const std::vector<std::string>& grid,
                                                 size_t most) {
  std::vector<Assignments> combinations(1);
  std::set<std::string> keys;
  for (const std::string& axis : grid) {
    const std::string key = KeyOf(axis);
    const std::vector<std::string> values = SplitValues(axis.substr(axis.find('=') + 1));
    if (key.empty() || axis.find('=') == std::string::npos || std::ranges::count(values, "") > 0)
      return InvalidArgument("--grid must be KEY=A,B without an empty value, not ", axis);
    if (key == "seed") return InvalidArgument("seeds go in --seeds, and not in --grid");
    if (!keys.insert(key).second)
      return InvalidArgument("--grid has ", key, " twice; give all its values at once");
    if (combinations.size() * values.size() > most)
      return InvalidArgument("a sweep may have at most ", kMostRuns, " runs");
    for (const Assignments& earlier : std::exchange(combinations, {})) {
      for (const std::string& value : values) {
        combinations.push_back(earlier);
        combinations.back().push_back(absl::StrCat(key, "=", value));
      }
    }
  }
  return combinations;
}

// Gives "clip_0.1-seed2" for agent.ppo.clip=0.1. A checksum stands for what an id cannot hold.
std::string LabelOf(const Assignments& assignments, int64_t seed) {
  constexpr size_t kLongest = 70;
  std::string label;
  bool is_lossy = false;
  for (const std::string& assignment : assignments) {
    for (const char letter : assignment.substr(KeyOf(assignment).rfind('.') + 1)) {
      const bool fits =
          absl::ascii_isalnum(letter) || letter == '.' || letter == '-' || letter == '_';
      is_lossy |= !fits && letter != '=';
      if (fits || !label.ends_with('_')) label += fits ? letter : '_';
    }
    label += '-';
  }
  if (is_lossy || label.size() > kLongest)
    label = absl::StrFormat("%s%08x-", label.substr(0, kLongest),
                            Checksum(absl::StrJoin(assignments, " ")));
  return absl::StrCat(label, "seed", seed);
}

}  // namespace

absl::StatusOr<std::vector<int64_t>> ParseSeeds(const std::string& text) {
  constexpr int64_t kMost = 256;
  std::set<int64_t> seeds;
  for (const std::string_view part : absl::StrSplit(text, ',')) {
    const std::vector<std::string_view> ends = absl::StrSplit(part, absl::MaxSplits('-', 1));
    int64_t first = 0;
    int64_t last = 0;
    if (!absl::SimpleAtoi(ends[0], &first) || !absl::SimpleAtoi(ends.back(), &last) ||
        last < first || last - first >= kMost - std::ssize(seeds)) {
      return InvalidArgument("--seeds must be up to ", kMost, " seeds, such as 0-4 or 1,5,9, not ",
                             text);
    }
    for (int64_t i = 0; i <= last - first; ++i) seeds.insert(first + i);
  }
  return std::vector(seeds.begin(), seeds.end());
}

std::vector<std::string> SplitValues(std::string_view text) {
  std::vector<std::string> values(1);
  int depth = 0;
  char quote = 0;
  bool is_escaped = false;
  for (const char letter : text) {
    // A quote opens only where a value begins, so an apostrophe within a word is none.
    const std::string_view before = absl::StripAsciiWhitespace(values.back());
    const bool begins_value =
        before.empty() || std::string_view("[{(,:'").find(before.back()) != std::string_view::npos;
    if (quote != 0) {
      if (letter == quote && !is_escaped) quote = 0;
      is_escaped = quote == '"' && letter == '\\' && !is_escaped;
    } else if ((letter == '"' || letter == '\'') && begins_value) {
      quote = letter;
    } else if (letter == '[' || letter == '{' || letter == '(') {
      ++depth;
    } else if (letter == ']' || letter == '}' || letter == ')') {
      --depth;
    } else if (letter == ',' && depth == 0) {
      values.emplace_back();
      continue;
    }
    values.back() += letter;
  }
  for (std::string& value : values) absl::StripAsciiWhitespace(&value);
  return values;
}

absl::StatusOr<std::vector<PlannedRun>> PlanSweep(const ConfigOptions& options,
                                                  const std::vector<std::string>& grid,
                                                  const std::string& seeds) {
  std::vector<int64_t> numbers;
  if (!seeds.empty()) {
    DW_ASSIGN_OR_RETURN(numbers, ParseSeeds(seeds));
  }
  DW_ASSIGN_OR_RETURN(const auto combinations,
                      Combine(grid, kMostRuns / std::max<size_t>(numbers.size(), 1)));
  std::vector<PlannedRun> settings;
  std::map<std::string, std::string> known;
  for (const Assignments& assignments : combinations) {
    PlannedRun& run = settings.emplace_back(PlannedRun{.assignments = assignments});
    Assignments overrides = options.overrides;
    overrides.insert(overrides.end(), assignments.begin(), assignments.end());
    DW_ASSIGN_OR_RETURN(
        run.experiment.spec,
        config::LoadFromCommandLine(options.config, overrides, CheckToSubmit(run.experiment.env)));
    const std::string words = absl::StrJoin(assignments, " ");
    if (const auto [other, is_new] = known.emplace(config::ToYaml(run.experiment.spec), words);
        !is_new)
      return InvalidArgument("--grid has one experiment twice: ", other->second, " and ", words);
  }
  if (numbers.empty()) numbers = {settings[0].experiment.spec.seed()};
  std::vector<PlannedRun> runs;
  for (const int64_t seed : numbers) {
    for (PlannedRun run : settings) {
      run.experiment.spec.set_seed(seed);
      run.label = LabelOf(run.assignments, seed);
      runs.push_back(std::move(run));
    }
  }
  return runs;
}

}  // namespace dreamweir::cli
