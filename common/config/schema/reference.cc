#include "common/config/schema/reference.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/strip.h>

#include <algorithm>
#include <set>

#include "common/base/text.h"
#include "common/config/agent_rules.h"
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

constexpr std::string_view kSharedIntroduction = R"(
# Shared sections

These sections occur under several keys. A mapping in the Default column of such a key takes
precedence over the defaults below, and a "yes" under its Resume covers all of the section's keys.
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

using Type = google::protobuf::Descriptor;

// Writes each section under its key. A type of section that occurs more than once is written once,
// under its own name, and each place where it occurs links there.
class SectionWriter {
 public:
  explicit SectionWriter(const Type& root) : root_(root) { CountUses(root); }

  std::string Write() {
    std::string page = Section(root_, "", /*resumable=*/false);
    absl::StrAppend(&page, kSharedIntroduction);
    // Writing one may add others.
    for (size_t i = 0; i < shared_.size(); ++i) {
      const Type& type = *shared_[i];
      const std::string name = NameOf(type);
      absl::StrAppend(&page, "\n## ", name, "\n", Section(type, name, /*resumable=*/false));
    }
    return page;
  }

 private:
  static std::string NameOf(const Type& type) {
    return absl::StrCat(absl::StripSuffix(type.name(), "Spec"), " section");
  }

  void CountUses(const Type& type) {
    if (++uses_[&type] > 1) return;
    for (int i = 0; i < type.field_count(); ++i) {
      if (IsSection(*type.field(i))) CountUses(*type.field(i)->message_type());
    }
  }

  std::string LinkTo(const Type& type) {
    if (std::ranges::count(shared_, &type) == 0) shared_.push_back(&type);
    const std::string name = NameOf(type);
    return absl::StrCat("[", name, "](#",
                        absl::StrReplaceAll(absl::AsciiStrToLower(name), {{" ", "-"}}), ")");
  }

  std::string Section(const Type& type, const std::string& section, bool resumable) {
    std::string table;
    std::string inner;
    for (int i = 0; i < type.field_count(); ++i) {
      const Field& field = *type.field(i);
      const v1::Setting& setting = SettingOf(field);
      const bool may_change = resumable || setting.resumable();
      // The experiment's own sections keep their keys, although a dream has some of them too.
      if (IsSection(field) && (&type == &root_ || uses_.at(field.message_type()) == 1)) {
        const std::string key = JoinKey(section, field.name());
        absl::StrAppend(&inner, "\n## ", key, "\n\n", setting.doc(), "\n", SectionNotes(setting),
                        Section(*field.message_type(), key, may_change));
        continue;
      }
      absl::StrAppend(&table, "| `", field.name(), "` | ", setting.default_(), " | ",
                      DescribeValues(field), " | ", may_change ? "yes" : "", " | ", setting.doc(),
                      " |\n");
    }
    if (table.empty()) return inner;
    return absl::StrCat("\n| Key | Default | Values | Resume | Meaning |\n|---|---|---|---|---|\n",
                        table, inner);
  }

  std::string DescribeValues(const Field& field) {
    if (!IsSection(field)) return Values(field);
    for (int i = 0; i < root_.field_count(); ++i) {
      const Field& top = *root_.field(i);
      if (top.message_type() == field.message_type())
        return absl::StrCat("as [", top.name(), "](#", top.name(), ")");
    }
    return LinkTo(*field.message_type());
  }

  const Type& root_;
  std::map<const Type*, int> uses_;
  std::vector<const Type*> shared_;
};

std::string ConditionalDefaults() {
  std::string presets =
      "\n# Defaults that depend on other settings\n\nAn earlier one takes precedence over a later "
      "one, and all of them over the agent's own. `AGENT` is the agent's name.\n";
  std::string notes;
  std::set<std::string_view> conditions;  // Agents of one family share some.
  for (int i = 0; i < v1::AgentSpec::descriptor()->field_count(); ++i) {
    const AgentRules& rules = RulesOfAgent(v1::AgentSpec::descriptor()->field(i)->name());
    for (const ConditionalPreset& preset : rules.ConditionalPresets()) {
      if (!conditions.insert(preset.condition).second) continue;
      absl::StrAppend(&presets, "\nIf ", preset.condition, ":\n\n```\n",
                      absl::StrJoin(preset.assignments, "\n"), "\n```\n");
    }
    notes += rules.DescribeDefaults();
  }
  return presets + RulesOfModel("diffusion").DescribeDefaults() + notes;
}

}  // namespace

std::string ReferencePage() {
  return absl::StrCat(kIntroduction, SectionWriter(*v1::ExperimentSpec::descriptor()).Write(),
                      ConditionalDefaults());
}

}  // namespace dreamweir::config
