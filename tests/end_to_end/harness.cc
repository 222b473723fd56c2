#include "tests/end_to_end/harness.h"

#include <regex>

#include "common/base/waiting.h"

namespace dreamweir::test {
namespace {

Words Redirected(const Words& variables, const std::string& program, const Words& arguments,
                 const Path& directory) {
  Words command = {"/bin/sh", "-c", R"(cd "$0" && exec env "$@" >out 2>err)", directory};
  command.insert(command.end(), variables.begin(), variables.end());
  command.push_back(ProgramDirectory() / program);
  command.insert(command.end(), arguments.begin(), arguments.end());
  return command;
}

}  // namespace

void Await(const std::string& what, const std::function<bool()>& condition) {
  for (const absl::Time deadline = SteadyNow() + absl::Minutes(10); !condition();
       SleepFor(absl::Milliseconds(20), {})) {
    if (SteadyNow() > deadline) throw std::runtime_error("waited in vain for " + what);
  }
}

bool IsAlive(int pid) {
  const absl::StatusOr<std::string> stat = ReadFile(absl::StrCat("/proc/", pid, "/stat"));
  return stat.ok() && stat->find(") Z ") == std::string::npos;
}

Client::Client(const Words& arguments, const std::string& program, const Words& variables)
    : process_(Must(ChildProcess::Start(Redirected(variables, program, arguments, files_.path()),
                                        files_ / "shell"))) {}

Result Client::Wait() {
  Await("the client to exit", [&] { return process_.Poll().has_value(); });
  return {process_.Poll().value().code, Must(ReadFile(files_ / "out")), err()};
}

std::string TinyConfig() { return SourceDirectory() / "tests/data/tiny.yaml"; }

Json WorkerOf(const Json& status, const std::string& role, int index) {
  for (const Json& worker : status.at("workers")) {
    if (worker.at("role") == role && worker.at("index") == index) return worker;
  }
  throw std::runtime_error("there is no " + role + " in " + status.dump());
}

Words RunTest::Train(const Words& overrides, const std::string& config) const {
  Words arguments = {"train", config, "--run-dir", run_.root()};
  arguments.insert(arguments.end(), overrides.begin(), overrides.end());
  return arguments;
}

Json RunTest::AwaitUpdates(int64_t updates) const {
  Await("the run to begin", [&] { return Exists(run_.coordinator()); });
  Json status;
  Await("updates", [&] {
    status = Status();
    if (status.at("state") == "pending") return false;
    if (status.at("workers").empty()) throw std::runtime_error("the run ended: " + status.dump());
    return status.at("state") == "running" && status.at("updates") > updates &&
           std::ranges::none_of(status.at("workers"),
                                [](const Json& worker) { return worker.at("address").is_null(); });
  });
  return status;
}

void RunTest::ExpectAllGone(const Json& status) {
  for (const Json& worker : status.at("workers")) EXPECT_FALSE(IsAlive(worker.at("pid"))) << worker;
}

void ServerTest::Serve(const std::string& launcher) {
  server_ = std::make_unique<Client>(Words{"serve", "--listen", "127.0.0.1:0", "--state-dir",
                                           state_.path(), "--launcher", launcher});
  Await("the coordinator", [&] {
    const std::string log = server_->err();
    std::smatch match;
    if (std::regex_search(log, match, std::regex("listening on (\\S+);"))) address_ = match[1];
    return !match.empty();
  });
}

Result ServerTest::Call(Words arguments) const {
  arguments.insert(arguments.end(), {"--coordinator", address_});
  return Dreamweir(arguments);
}

Json ServerTest::AwaitUpdates(const std::string& id, int64_t updates) const {
  Json status;
  Await("updates", [&] {
    status = Call({"status", id, "--json"}).json();
    if (status.at("state") == "failed") throw std::runtime_error(status.at("error"));
    return status.at("updates") > updates;
  });
  return status;
}

}  // namespace dreamweir::test
