// The command line of `dreamweir`.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/base/process.h"

namespace dreamweir::cli {

enum class Command {
  kTrain,
  kCheck,
  kServe,  // From here to kDelete, they are a coordinator or call one.
  kSubmit,
  kList,
  kStatus,
  kWatch,
  kLogs,
  kStop,
  kResume,
  kFetch,
  kScale,
  kDelete,
  kEvaluate,
  kExport,
  kDatasetExport,
  kDatasetImport,
  kDoctor,
  kPlay,
  kPredict,
  kBenchLearner,
  kBenchLaunches,
  kBenchDream,
  kBenchRetrieval,
  kBenchReplay,
  kBenchEnv,
};

inline constexpr char kDefaultAddress[] = "127.0.0.1:7340";

// `dreamweir COMMAND --help` describes them.
struct Options {
  Command command = Command::kCheck;
  bool json = false;

  std::string config;
  std::vector<std::string> overrides;
  std::string run_dir;
  bool reference = false;

  std::string listen = kDefaultAddress;
  std::string state_dir = "dreamweir-state";
  std::string launcher = "local";
  std::string metrics_listen = "127.0.0.1:0";
  std::string advertise, runs_dir, workers_config, service_account;
  int max_running = 0;
  bool insecure = false;

  std::string coordinator = kDefaultAddress;
  std::string experiment;  // An id, or a run directory.
  std::string worker;
  bool follow = false;

  std::string seeds;
  std::string request_id;
  bool with_replay = false;

  std::string source, output;
  std::string format = "auto";
  std::string python;
  bool partial = false;

  std::string video, latents, record;
  bool trust_env = false;
  bool random = false;
  bool explore = false;
  std::optional<int> episodes;
  int64_t seed = 0;
  std::optional<int> threads;
  std::optional<double> seconds;
  bool kernels = false;
  std::string frames;

  std::string spawn;
  int port = 7341;

  std::string dataset;
  int context = 1, horizon = 15;
  int entries = 100'000, dimensions = 128, queries = 32;
};

// Nothing if the program should go on. Else it has printed the help or an error, and should exit.
std::optional<ExitCode> ParseOptions(int argc, char** argv, Options& options);

}  // namespace dreamweir::cli
