// Runs the real programs, as a user does.
#pragma once

#include <functional>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "common/base/process.h"
#include "common/run/run_directory.h"
#include "tests/support/basics.h"

namespace dreamweir::test {

using Json = nlohmann::json;
using Words = std::vector<std::string>;

// Polls `condition` until it holds. After ten minutes it throws, which fails the test.
void Await(const std::string& what, const std::function<bool()>& condition);

bool IsAlive(int pid);

struct Result {
  Json json() const { return Json::parse(out); }

  int code;
  std::string out, err;
};

// Runs a program with these arguments in the background. `variables` are each NAME=VALUE.
class Client {
 public:
  explicit Client(const Words& arguments, const std::string& program = "dreamweir",
                  const Words& variables = {});

  int pid() const { return process_.pid(); }
  void Signal(int signal) { process_.Signal(signal); }
  std::string err() const { return ReadFile(files_ / "err").value_or(""); }
  Result Wait();

 private:
  TemporaryDirectory files_;
  ChildProcess process_;
};

inline Result Dreamweir(const Words& arguments) { return Client(arguments).Wait(); }

std::string TinyConfig();

// Returns the entry of `status`'s workers with this role, such as "actor", and index, or throws.
Json WorkerOf(const Json& status, const std::string& role, int index = 0);

// Gives a test a directory for one run of `dreamweir train`.
class RunTest : public ::testing::Test {
 protected:
  Words Train(const Words& overrides, const std::string& config = TinyConfig()) const;
  Json Status() const { return Dreamweir({"status", run_.root(), "--json"}).json(); }
  Json Summary() const { return Json::parse(Must(ReadFile(run_.summary()))); }

  // Waits until all workers serve and the run has more than `updates` updates. Returns its status.
  Json AwaitUpdates(int64_t updates = 0) const;

  static void ExpectAllGone(const Json& status);

  TemporaryDirectory directory_;
  RunDirectory run_{directory_ / "a run"};
};

// Lets a test start `dreamweir serve` and call it.
class ServerTest : public ::testing::Test {
 protected:
  void Serve(const std::string& launcher);
  Result Call(Words arguments) const;
  // Waits until the experiment has more than `updates` updates. Returns its status.
  Json AwaitUpdates(const std::string& id, int64_t updates = 0) const;

  TemporaryDirectory state_;
  std::unique_ptr<Client> server_;
  std::string address_;
};

}  // namespace dreamweir::test
