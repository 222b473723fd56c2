#include "common/config/schema/reference.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>

#include "common/base/text.h"
#include "common/config/presets.h"
#include "common/config/schema/scalars.h"
#include "common/config/schema/schema.h"

namespace dreamweir::config {
namespace {

constexpr std::string_view kIntroduction = R"(# Configuration

<!-- Generated from proto/dreamweir/v1/experiment.proto by `make docs`. -->

An experiment is a YAML or JSON file. Values apply in this order: defaults, the agent's presets, file,
overrides. An override is a dotted key and a YAML value, such as `learners.count=2`; `key=null`
unsets a key. `agent=NAME` chooses that agent with its defaults, in place of any other.
`dreamweir check CONFIG` prints the result.

Counts may be written `1e5` or `100_000`. `2GiB` and `2Gi` count in 1024s, `2GB` and `2G` in 1000s.
Keys marked under Resume may change when a run is resumed.
)";

std::string Values(const Field& field) {
  const v1::Setting& setting = SettingOf(field);
  if (!setting.choices().empty()) return absl::StrJoin(setting.choices(), ", ");
  std::string text(DescribeType(field));
  if (setting.has_min()) {
    absl::StrAppend(&text, ", from ",
                    setting.bytes() ? FormatBytes(static_cast<int64_t>(setting.min()))
                                    : FormatNumber(setting.min()));
  }
  if (setting.has_max()) absl::StrAppend(&text, " to ", FormatNumber(setting.max()));
  return text;
}

std::string SectionNotes(const v1::Setting& setting) {
  if (setting.has_default_())
    return absl::StrCat("\nHere these defaults come first: `", setting.default_(), "`\n");
  if (setting.preset().empty()) return "";
  const std::string selectors = absl::StrJoin(setting.selectors(), " or ");
  return absl::StrCat(
      "\n", selectors.empty() ? "" : "Its `replay.selector` must be " + selectors + ". ",
      "It changes these defaults:\n\n```\n", absl::StrJoin(setting.preset(), "\n"), "\n```\n");
}

// `described` has the first key of each type of section so far.
std::string Section(const google::protobuf::Descriptor& type, const std::string& section,
                    bool resumable, std::map<const void*, std::string>& described) {
  std::string table;
  std::string inner;
  for (int i = 0; i < type.field_count(); ++i) {
    const Field& field = *type.field(i);
    const v1::Setting& setting = SettingOf(field);
    const bool may_change = resumable || setting.resumable();
    if (IsSection(field)) {
      const std::string key = JoinKey(section, field.name());
      const auto [first, is_new] = described.emplace(field.message_type(), key);
      if (is_new) {
        absl::StrAppend(&inner, "\n## ", key, "\n\n", setting.doc(), "\n", SectionNotes(setting),
                        Section(*field.message_type(), key, may_change, described));
      } else {
        absl::StrAppend(&table, "| `", field.name(), "` | ", setting.default_(), " | as [",
                        first->second, "](#", absl::StrReplaceAll(first->second, {{".", ""}}),
                        ") | | ", setting.doc(), " |\n");
      }
    } else {
      absl::StrAppend(&table, "| `", field.name(), "` | ", setting.default_(), " | ", Values(field),
                      " | ", may_change ? "yes" : "", " | ", setting.doc(), " |\n");
    }
  }
  if (table.empty()) return inner;
  return absl::StrCat("\n| Key | Default | Values | Resume | Meaning |\n|---|---|---|---|---|\n",
                      table, inner);
}

std::string Conditionals() {
  std::string text =
      "\n## Defaults that depend on other settings\n\nAn earlier one comes before a later one, and "
      "all before the agent's own. `AGENT` is the agent's name.\n";
  for (const ConditionalPreset& preset : ConditionalPresets()) {
    absl::StrAppend(&text, "\nIf ", preset.condition, ":\n\n```\n",
                    absl::StrJoin(preset.assignments, "\n"), "\n```\n");
  }
  return absl::StrCat(text, "\nWith the quick recipe, `replay.ratio` is ",
                      WithCommas(static_cast<int64_t>(kQuickReplayedSteps)),
                      " over `stop.env_steps`, but from ", kLeastQuickRatio, " to ",
                      kMostQuickRatio, ".\n");
}

}  // namespace

std::string ReferencePage() {
  std::map<const void*, std::string> described;
  std::string page =
      absl::StrCat(kIntroduction, Section(*v1::ExperimentSpec::descriptor(), "", false, described),
                   Conditionals(),
                   "\n## Size presets\n\n| `size` | `width` | `deter` | `classes` | `conv_depth` | "
                   "Layers of the encoder, "
                   "decoder and heads |\n|---|---|---|---|---|---|\n");
  for (const SizePreset& preset : kSizePresets) {
    absl::StrAppend(&page, "| ", preset.name, " | ", preset.width, " | ", preset.deter, " | ",
                    preset.classes, " | ", preset.conv_depth, " | ",
                    preset.layers > 0 ? absl::StrCat(preset.layers) : "", " |\n");
  }
  return page;
}

}  // namespace dreamweir::config
