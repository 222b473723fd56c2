#include "common/config/stored/resuming.h"

#include <algorithm>

#include "common/base/status.h"
#include "common/config/schema/scalars.h"
#include "common/config/schema/schema.h"

namespace dreamweir::config {

std::vector<Change> ChangesBetween(const v1::ExperimentSpec& before,
                                   const v1::ExperimentSpec& after) {
  std::vector<Change> changes;
  // An optional section may be in only one of them.
  for (const bool is_new : {true, false}) {
    ForEachEntry(is_new ? after : before, [&](const Entry& entry) {
      auto change = std::ranges::find(changes, entry.key, &Change::key);
      if (change == changes.end()) change = changes.insert(change, {entry.key, entry.resumable});
      (is_new ? change->after : change->before) = FormatValue(entry.message, entry.field);
      return absl::OkStatus();
    }).IgnoreError();
  }
  std::erase_if(changes, [](const Change& change) { return change.before == change.after; });
  return changes;
}

absl::Status CheckResumable(const v1::ExperimentSpec& before, const v1::ExperimentSpec& after) {
  for (const Change& change : ChangesBetween(before, after)) {
    if (change.resumable) continue;
    return InvalidArgument(change.key, " cannot change on resume: the run has ", change.before,
                           ", not ", change.after,
                           "; start a new run for that, or name the run's directory in place of a "
                           "config to keep its settings");
  }
  return absl::OkStatus();
}

}  // namespace dreamweir::config
