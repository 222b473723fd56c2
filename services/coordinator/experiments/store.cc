#include "services/coordinator/experiments/store.h"

#include <spdlog/spdlog.h>
#include <sqlite3.h>

#include "common/base/status.h"
#include "common/config/experiment.h"

namespace dreamweir::coordinator {
namespace {

constexpr int kFormatVersion = 1;

constexpr const char* kSchema[] = {
    "BEGIN", "CREATE TABLE experiments (id BLOB PRIMARY KEY, stored BLOB NOT NULL)",
    "CREATE TABLE numbers (name BLOB PRIMARY KEY, last INTEGER NOT NULL)",
    "PRAGMA user_version = 1", "COMMIT"};

}  // namespace

absl::StatusOr<Store> Store::Open(const Path& path) {
  absl::StatusOr<Store> store = OpenIfSound(path);
  if (!absl::IsDataLoss(store.status())) return store;
  const Path aside = Path(path).concat(".damaged");
  spdlog::warn("{}; keeping it as {}, and listing the run directories in its place",
               store.status().message(), aside.string());
  if (std::rename(path.c_str(), aside.c_str()) != 0) return LastError("move", path);
  return OpenIfSound(path);
}

absl::StatusOr<Store> Store::OpenIfSound(const Path& path) {
  Store store;
  store.name_ = path.empty() ? ":memory:" : path.string();
  sqlite3* database = nullptr;
  const int code = sqlite3_open(store.name_.c_str(), &database);
  store.database_ = {database, sqlite3_close};
  if (code != SQLITE_OK)
    return absl::FailedPreconditionError(
        absl::StrCat("cannot open ", store.name_, ": ", sqlite3_errstr(code)));
  sqlite3_busy_timeout(database, 5000);  // For a backup that is being made.

  DW_ASSIGN_OR_RETURN(const std::vector<std::string> version, store.Run("PRAGMA user_version"));
  if (std::stoi(version.at(0)) > kFormatVersion) {
    return absl::FailedPreconditionError(absl::StrCat(store.name_, " has format version ",
                                                      version[0],
                                                      ", and needs a later release of Dreamweir"));
  }
  if (version[0] != "0") {
    DW_ASSIGN_OR_RETURN(const std::vector<std::string> verdict, store.Run("PRAGMA quick_check(1)"));
    if (verdict.at(0) == "ok") return store;
    return absl::DataLossError(absl::StrCat(store.name_, ": ", verdict[0]));
  }
  for (const char* statement : kSchema) DW_RETURN_IF_ERROR(store.Run(statement).status());
  return store;
}

absl::StatusOr<std::vector<std::string>> Store::Run(const char* statement,
                                                    const std::vector<std::string>& values) const {
  sqlite3_stmt* prepared = nullptr;
  int code = sqlite3_prepare_v2(database_.get(), statement, -1, &prepared, nullptr);
  const std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)> owner(prepared,
                                                                         sqlite3_finalize);
  for (int i = 0; i < std::ssize(values) && code == SQLITE_OK; ++i)
    code = sqlite3_bind_blob64(prepared, i + 1, values[i].data(), values[i].size(), nullptr);
  std::vector<std::string> rows;
  if (code == SQLITE_OK) {
    for (code = sqlite3_step(prepared); code == SQLITE_ROW; code = sqlite3_step(prepared)) {
      const auto* bytes = static_cast<const char*>(sqlite3_column_blob(prepared, 0));
      rows.emplace_back(std::string_view(bytes, sqlite3_column_bytes(prepared, 0)));
    }
  }
  if (code == SQLITE_DONE) return rows;
  const bool is_damage = code == SQLITE_CORRUPT || code == SQLITE_NOTADB;
  return absl::Status(is_damage ? absl::StatusCode::kDataLoss : absl::StatusCode::kInternal,
                      absl::StrCat(name_, ": ", sqlite3_errmsg(database_.get())));
}

absl::StatusOr<std::vector<v1::StoredExperiment>> Store::Load() const {
  DW_ASSIGN_OR_RETURN(const auto ids, Run("SELECT id FROM experiments ORDER BY rowid"));
  DW_ASSIGN_OR_RETURN(const auto rows, Run("SELECT stored FROM experiments ORDER BY rowid"));
  std::vector<v1::StoredExperiment> experiments;
  for (size_t i = 0; i < rows.size(); ++i) {
    v1::StoredExperiment stored;
    if (!stored.ParseFromString(rows[i]) || stored.status().id() != ids.at(i)) {
      spdlog::warn("{}: passing over the damaged row of {}", name_, ids[i]);
      continue;
    }
    if (stored.has_spec()) config::Migrate(*stored.mutable_spec());
    experiments.push_back(std::move(stored));
  }
  return experiments;
}

absl::Status Store::Save(const v1::StoredExperiment& experiment) const {
  return Run("INSERT INTO experiments VALUES (?1, ?2) ON CONFLICT DO UPDATE SET stored = ?2",
             {experiment.status().id(), experiment.SerializeAsString()})
      .status();
}

absl::Status Store::Remove(const std::string& id) const {
  return Run("DELETE FROM experiments WHERE id = ?1", {id}).status();
}

absl::StatusOr<int64_t> Store::NextNumber(const std::string& name) const {
  DW_ASSIGN_OR_RETURN(const auto rows, Run("INSERT INTO numbers VALUES (?1, 1) ON CONFLICT DO "
                                           "UPDATE SET last = last + 1 RETURNING last",
                                           {name}));
  return std::stoll(rows.at(0));
}

}  // namespace dreamweir::coordinator
