#include "common/base/staged_directory.h"

#include <cstdio>

#include "common/base/seeds.h"
#include "common/base/status.h"

namespace dreamweir {

absl::StatusOr<std::unique_ptr<StagedDirectory>> StagedDirectory::Begin(const Path& target) {
  if (Exists(target) && (!is_directory(target) || !ListDirectory(target).empty())) {
    return absl::FailedPreconditionError(target.string() +
                                         " exists already; choose a new directory");
  }
  std::unique_ptr<StagedDirectory> staged(
      new StagedDirectory((weakly_canonical(absolute(target)) / "").parent_path()));
  DW_ASSIGN_OR_RETURN(auto ends, MakeSocketPair());
  staged->lifeline_ = std::move(ends.first);
  DW_ASSIGN_OR_RETURN(
      staged->sweeper_,
      ChildProcess::Start(
          {"/bin/sh", "-c", R"(read -r _; sleep 0.2; rm -rf -- "$0")", staged->path_}, ends.second,
          ends.second, /*outlives=*/true));
  DW_RETURN_IF_ERROR(MakeDirectories(staged->path_));
  return staged;
}

StagedDirectory::StagedDirectory(Path target)
    : target_(std::move(target)), path_(absl::StrCat(target_.string(), ".partial-", UniqueId())) {}

StagedDirectory::~StagedDirectory() {
  std::error_code ignored;
  remove_all(path_, ignored);
}

absl::Status StagedDirectory::Commit() {
  if (std::rename(path_.c_str(), target_.c_str()) != 0) return LastError("create", target_);
  return SyncDirectory(target_.parent_path());
}

}  // namespace dreamweir
