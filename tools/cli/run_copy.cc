#include "tools/cli/run_copy.h"

#include <absl/cleanup/cleanup.h>

#include "common/run/summary.h"

namespace dreamweir::cli {
namespace {

absl::Status SavePiece(const Path& directory, const v1::FetchResponse& piece) {
  const Path name = Path(piece.path()).lexically_normal();
  if (name.empty() || name.is_absolute() || *name.begin() == "..")
    return absl::InternalError("the coordinator sent a file outside the run: " + piece.path());
  DW_RETURN_IF_ERROR(MakeDirectories((directory / name).parent_path()));
  return AppendToFile(directory / name, piece.data());
}

}  // namespace

absl::Status FetchRun(const Connection& connection, const std::string& id, bool with_replay,
                      const Path& directory, const std::stop_token& stop) {
  v1::FetchRequest request;
  request.set_id(id);
  request.set_with_replay(with_replay);
  return connection.peer().Read(
      &Connection::Stub::Fetch, request, stop,
      [&](const v1::FetchResponse& piece) { return SavePiece(directory, piece); });
}

absl::Status UpdateCopy(const Connection& connection, const v1::ExperimentStatus& status,
                        const Path& directory, const std::stop_token& stop) {
  const RunDirectory copy(directory);
  if (const auto known = Exists(copy.summary()) ? ReadSummary(copy) : absl::NotFoundError("");
      known.ok()) {
    if (known->request_id() != status.request_id())
      return absl::FailedPreconditionError(directory.string() + " holds another run; move it away");
    if (known->starts() >= status.starts()) return absl::OkStatus();
  }
  const RunDirectory staged(directory.parent_path() / ("." + directory.filename().string()));
  DW_RETURN_IF_ERROR(RemoveAll(staged.root()));
  const absl::Cleanup remove = [&] { RemoveAll(staged.root()).IgnoreError(); };
  DW_RETURN_IF_ERROR(FetchRun(connection, status.id(), /*with_replay=*/false, staged.root(), stop));
  DW_RETURN_IF_ERROR(copy.Create());
  std::vector<Path> files;
  for (const Path& path : std::filesystem::recursive_directory_iterator(staged.root())) {
    if (is_regular_file(path)) files.push_back(path.lexically_relative(staged.root()));
  }
  // The summary says that the copy is up to date, so it goes last.
  std::ranges::stable_partition(files, [](const Path& file) { return file != "summary.json"; });
  for (const Path& file : files) {
    DW_RETURN_IF_ERROR(MakeDirectories((directory / file).parent_path()));
    rename(staged.root() / file, directory / file);
  }
  return absl::OkStatus();
}

}  // namespace dreamweir::cli
