// The commands that call a coordinator.
#include <absl/cleanup/cleanup.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include <iostream>

#include "common/base/staged_directory.h"
#include "common/config/command_line.h"
#include "common/envs/builtin/registry.h"
#include "common/envs/make_env.h"
#include "common/rpc/credentials.h"
#include "common/run/summary.h"
#include "tools/cli/commands.h"
#include "tools/cli/connection.h"
#include "tools/cli/display.h"

namespace dreamweir::cli {
namespace {

using Stub = Connection::Stub;

absl::StatusOr<Connection> Connect(const Options& options) {
  DW_RETURN_IF_ERROR(Annotate(rpc::CheckAddress(options.coordinator), "--coordinator"));
  return Connection(options.coordinator);
}

// An id never has a slash.
bool NamesDirectory(const Options& options) {
  return options.experiment.find('/') != std::string::npos ||
         RunDirectory(options.experiment).CheckHoldsRun().ok();
}

struct Target {
  Connection connection;
  std::string id;
};

absl::StatusOr<Target> Locate(const Options& options) {
  if (!NamesDirectory(options)) {
    DW_ASSIGN_OR_RETURN(Connection connection, Connect(options));
    return Target{std::move(connection), options.experiment};
  }
  const RunDirectory run(options.experiment);
  DW_RETURN_IF_ERROR(run.CheckHoldsRun());
  // A live run's coordinator has the lock. A dead one's address may be anybody's by now.
  if (!Exists(run.coordinator()) || !IsLocked(run.root())) {
    return absl::FailedPreconditionError(absl::StrCat(
        "the run in ", options.experiment, " has ended; its logs are in ", run.logs().string()));
  }
  DW_ASSIGN_OR_RETURN(const CoordinatorAddress where, ReadCoordinatorAddress(run));
  if (!where.secure) rpc::DropCredentials();
  return Target{Connection(where.address), where.experiment};
}

void PrintStarted(const v1::ExperimentStatus& status, bool json) {
  ProgressDisplay().Warn(status);
  if (json) return Print(status, json);
  std::cout << status.id() << '\n';
}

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

absl::Status SavePiece(const Path& directory, const v1::FetchResponse& piece) {
  const Path name = Path(piece.path()).lexically_normal();
  if (name.empty() || name.is_absolute() || *name.begin() == "..")
    return absl::InternalError("the coordinator sent a file outside the run: " + piece.path());
  DW_RETURN_IF_ERROR(MakeDirectories((directory / name).parent_path()));
  return AppendToFile(directory / name, piece.data());
}

void PrintLines(const v1::ReadLogsResponse& lines, bool json) {
  for (const std::string_view line : absl::StrSplit(lines.text(), '\n', absl::SkipEmpty())) {
    if (json) {
      std::cout << FormatJson({{"worker", lines.worker()}, {"line", line}}, /*indent=*/-1);
    } else {
      std::cout << lines.worker() << " | " << line << '\n';
    }
  }
  std::cout.flush();
}

}  // namespace

absl::Status Submit(const Options& options) {
  // Any other environment is the coordinator's to check, with its own interpreter.
  const auto check = [](const v1::ExperimentSpec& spec) {
    return envs::IsBuiltIn(spec.env()) ? envs::CheckWithBuiltInEnv(spec) : absl::OkStatus();
  };
  DW_ASSIGN_OR_RETURN(auto spec,
                      config::LoadFromCommandLine(options.config, options.overrides, check));
  DW_ASSIGN_OR_RETURN(const std::vector<int64_t> seeds,
                      options.seeds.empty() ? std::vector{spec.seed()} : ParseSeeds(options.seeds));
  DW_ASSIGN_OR_RETURN(const Connection connection, Connect(options));
  const bool as_list = options.json && !options.seeds.empty();
  Json started = Json::array();
  const absl::Cleanup print = [&] {
    if (as_list) std::cout << FormatJson(started);
  };
  for (const int64_t seed : seeds) {
    spec.set_seed(seed);
    DW_ASSIGN_OR_RETURN(
        const v1::ExperimentStatus status,
        connection.Submit(
            spec, options.request_id.empty() ? "" : absl::StrCat(options.request_id, "/", seed),
            StopOnSignals()));
    if (!as_list) PrintStarted(status, options.json);
    started.push_back(StatusToJson(status));
    started.back()["seed"] = seed;
  }
  return absl::OkStatus();
}

absl::Status List(const Options& options) {
  DW_ASSIGN_OR_RETURN(const Connection connection, Connect(options));
  DW_ASSIGN_OR_RETURN(const v1::ListResponse list,
                      connection.peer().CallOnce(&Stub::List, v1::ListRequest(), StopOnSignals()));
  Json json = Json::array();
  for (const v1::ExperimentStatus& status : list.experiments())
    json.push_back(StatusToJson(status));
  std::cout << (options.json ? FormatJson(json) : Tabulate(list));
  return absl::OkStatus();
}

absl::Status Status(const Options& options) {
  const absl::StatusOr<Target> target = Locate(options);
  Connection::Outcome status =
      target.ok() ? target->connection.Status(target->id, StopOnSignals()) : target.status();
  // Asked again after a failure, for the run may have ended in between.
  if (!status.ok() && NamesDirectory(options) &&
      absl::IsFailedPrecondition(Locate(options).status())) {
    status = ReadSummary(RunDirectory(std::filesystem::absolute(options.experiment)));
  }
  if (status.ok()) Print(*status, options.json);
  return status.status();
}

absl::Status Watch(const Options& options) {
  DW_ASSIGN_OR_RETURN(const Target target, Locate(options));
  DW_ASSIGN_OR_RETURN(
      const v1::ExperimentStatus status,
      target.connection.Watch(target.id, StopOnSignals(), !NamesDirectory(options)));
  Print(status, options.json);
  return CheckNotFailed(status);
}

absl::Status Logs(const Options& options) {
  DW_ASSIGN_OR_RETURN(const Target target, Locate(options));
  v1::ReadLogsRequest request;
  request.set_id(target.id);
  request.set_worker(options.worker);
  request.set_follow(options.follow);
  return target.connection.peer().Read(&Stub::ReadLogs, request, StopOnSignals(),
                                       [&](const v1::ReadLogsResponse& lines) {
                                         PrintLines(lines, options.json);
                                         return absl::OkStatus();
                                       });
}

absl::Status Stop(const Options& options) {
  DW_ASSIGN_OR_RETURN(const Target target, Locate(options));
  DW_ASSIGN_OR_RETURN(const v1::ExperimentStatus status,
                      target.connection.Stop(target.id, StopOnSignals()));
  Print(status, options.json);
  return CheckNotFailed(status);
}

absl::Status Resume(const Options& options) {
  if (options.experiment.find('/') != std::string::npos) {
    return InvalidArgument("resume takes an id; for a directory, run: dreamweir train ",
                           RunDirectory(options.experiment).config().string(), " --run-dir ",
                           options.experiment);
  }
  DW_ASSIGN_OR_RETURN(const Connection connection, Connect(options));
  v1::ResumeRequest request;
  request.set_id(options.experiment);
  request.mutable_overrides()->Assign(options.overrides.begin(), options.overrides.end());
  DW_ASSIGN_OR_RETURN(
      const auto response,
      connection.Patient(absl::Minutes(10)).CallOnce(&Stub::Resume, request, StopOnSignals()));
  PrintStarted(response.status(), options.json);
  return absl::OkStatus();
}

absl::Status Scale(const Options& options) {
  v1::ScaleRequest request;
  for (const std::string& assignment : options.overrides) {
    const std::pair<std::string_view, std::string_view> parts =
        absl::StrSplit(assignment, absl::MaxSplits('=', 1));
    const std::string_view key = absl::StripSuffix(parts.first, ".count");
    int count = 0;
    if (!absl::SimpleAtoi(parts.second, &count) || (key != "actors" && key != "dream.actors"))
      return InvalidArgument("scale takes actors=N or dream.actors=N, not ", assignment);
    key == "actors" ? request.set_actors(count) : request.set_dream_actors(count);
  }
  DW_ASSIGN_OR_RETURN(const Target target, Locate(options));
  request.set_id(target.id);
  DW_ASSIGN_OR_RETURN(const auto response,
                      target.connection.peer().CallOnce(&Stub::Scale, request, StopOnSignals()));
  Print(response.status(), options.json);
  return absl::OkStatus();
}

absl::Status Delete(const Options& options) {
  DW_ASSIGN_OR_RETURN(const Connection connection, Connect(options));
  v1::DeleteRequest request;
  request.set_id(options.experiment);
  DW_RETURN_IF_ERROR(connection.Patient(absl::Minutes(10))
                         .CallOnce(&Stub::Delete, request, StopOnSignals())
                         .status());
  std::cout << (options.json ? FormatJson({{"deleted", options.experiment}})
                             : "deleted " + options.experiment + "\n");
  return absl::OkStatus();
}

absl::Status Fetch(const Options& options) {
  const std::stop_token stop = StopOnSignals();
  DW_ASSIGN_OR_RETURN(const Connection connection, Connect(options));
  DW_ASSIGN_OR_RETURN(v1::ExperimentStatus status, connection.Status(options.experiment, stop));
  const Path target = options.run_dir.empty() ? Path("runs") / Path(options.experiment).filename()
                                              : Path(options.run_dir);
  DW_ASSIGN_OR_RETURN(const auto staged, StagedDirectory::Begin(target));
  v1::FetchRequest request;
  request.set_id(options.experiment);
  request.set_with_replay(options.with_replay);
  DW_RETURN_IF_ERROR(connection.peer().Read(
      &Stub::Fetch, request, stop,
      [&](const v1::FetchResponse& piece) { return SavePiece(staged->path(), piece); }));
  const RunDirectory copy(staged->path());
  DW_RETURN_IF_ERROR(copy.Create());
  if (!HasEnded(status)) {
    std::cerr << "It is still running; this copy counts as stopped\n";
    status.set_state(v1::STATE_STOPPED);
    status.set_stop_reason("requested");
    status.clear_workers();
    DW_RETURN_IF_ERROR(WriteSummaryAndCopy(copy, status));
  }
  DW_RETURN_IF_ERROR(staged->Commit());
  status.set_run_dir(absolute(target).string());
  Print(status, options.json);
  return absl::OkStatus();
}

}  // namespace dreamweir::cli
