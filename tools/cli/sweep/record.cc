#include "tools/cli/sweep/record.h"

#include <absl/strings/str_split.h>

#include "common/base/checksum.h"
#include "common/base/seeds.h"
#include "common/base/status.h"
#include "common/config/chosen_settings.h"
#include "common/config/stored/resuming.h"
#include "common/config/yaml/writer.h"
#include "common/run/summary.h"

namespace dreamweir::cli {
namespace {

constexpr int kSweepVersion = 1;

// Returns the seed and the resolved values of the grid's keys, which do not depend on how they were
// typed.
std::string PlaceOf(const PlannedRun& run) {
  std::string place = absl::StrCat("seed=", run.experiment.spec.seed());
  for (const auto& [key, value] : config::AllSettings(run.experiment.spec)) {
    const auto sets = [own = key + "."](const std::string& assignment) {
      const std::string axis = assignment.substr(0, assignment.find('=')) + ".";
      return own.starts_with(axis) || axis.starts_with(own);
    };
    if (std::ranges::any_of(run.assignments, sets)) absl::StrAppend(&place, " ", key, "=", value);
  }
  return place;
}

}  // namespace

absl::StatusOr<SweepRecord> SweepRecord::Open(const Path& directory,
                                              const std::string& coordinator) {
  SweepRecord record;
  record.file_ = directory / "sweep.jsonl";
  if (!Exists(record.file_)) {
    const Json head = {{"format_version", kSweepVersion},
                       {"sweep", absl::StrCat(UniqueId())},
                       {"coordinator", coordinator}};
    DW_RETURN_IF_ERROR(WriteFileAtomically(record.file_, FormatJson(head, -1)));
  }
  DW_ASSIGN_OR_RETURN(const std::string text, ReadFile(record.file_));
  for (const std::string_view line : absl::StrSplit(text, '\n')) {
    const Json json = Json::parse(line, nullptr, /*allow_exceptions=*/false);
    if (!json.is_object()) continue;  // A crash may have torn it.
    if (json.contains("id")) {
      record.Remember(json.at("id"), {json.at("place"), json.at("config")});
      continue;
    }
    if (json.at("format_version") > kSweepVersion)
      return InvalidArgument("a later release of Dreamweir wrote ", record.file_.string());
    if (const std::string before = json.at("coordinator"); before.empty() != coordinator.empty()) {
      return InvalidArgument("the sweep in ", directory.string(), " runs ",
                             before.empty() ? "on this machine; add --local"
                                            : "on a coordinator; add --coordinator " + before,
                             ", or choose another --sweep-dir");
    }
    record.sweep_id_ = json.at("sweep");
  }
  if (record.sweep_id_.empty()) return InvalidArgument(record.file_.string(), " is damaged");
  return record;
}

void SweepRecord::Remember(const std::string& id, Entry entry) {
  std::erase_if(entries_, [&](const auto& other) {
    return other.second.config == entry.config || other.second.place == entry.place;
  });
  entries_[id] = std::move(entry);
}

absl::StatusOr<std::optional<SweepRecord::Earlier>> SweepRecord::Find(const PlannedRun& run) const {
  const v1::ExperimentSpec& spec = run.experiment.spec;
  const std::string config = config::ToYaml(spec);
  for (const auto& [id, entry] : entries_) {
    if (entry.config == config) return Earlier{id};
  }
  const std::string place = PlaceOf(run);
  for (const auto& [id, entry] : entries_) {
    if (entry.place != place) continue;
    DW_ASSIGN_OR_RETURN(const v1::ExperimentSpec before,
                        config::ParseStoredExperiment(entry.config, file_));
    Earlier earlier{id};
    for (const config::Change& change : config::ChangesBetween(before, spec)) {
      if (!change.resumable) {
        return InvalidArgument(id, " has ", change.key, "=", change.before,
                               ", which cannot become ", change.after,
                               "; choose another --sweep-dir, or put both in --grid");
      }
      earlier.changes.push_back(absl::StrCat(change.key, "=", change.after));
    }
    return earlier;
  }
  return std::nullopt;
}

absl::Status SweepRecord::Add(const PlannedRun& run, const std::string& id) {
  Entry entry{PlaceOf(run), config::ToYaml(run.experiment.spec)};
  if (entries_.contains(id) && entries_[id].config == entry.config &&
      entries_[id].place == entry.place)
    return absl::OkStatus();
  // The newline in front ends a line that a crash has torn.
  DW_RETURN_IF_ERROR(AppendToFile(
      file_,
      "\n" + FormatJson({{"id", id}, {"place", entry.place}, {"config", entry.config}}, -1)));
  Remember(id, std::move(entry));
  return absl::OkStatus();
}

std::string SweepRecord::RequestId(const PlannedRun& run) const {
  return absl::StrCat(sweep_id_, "/", run.label, "/",
                      Checksum(config::ToYaml(run.experiment.spec)));
}

}  // namespace dreamweir::cli
