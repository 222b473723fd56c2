// The options that several commands have. Each must stay where it is from Declare until parsing.
#pragma once

#include <CLI/CLI.hpp>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "common/base/files.h"

namespace dreamweir::cli {

inline constexpr char kDefaultAddress[] = "127.0.0.1:7340";

inline void AddJsonFlag(CLI::App& app, bool& json) {
  app.add_flag("--json", json, "Print the result as JSON");
}

inline void AddOverrides(CLI::App& app, std::vector<std::string>& overrides) {
  app.add_option("SETTING", overrides, "Each key=value, to change it; key=null unsets it");
}

inline void AddCoordinator(CLI::App& app, std::string& address) {
  address = kDefaultAddress;
  app.add_option("--coordinator", address, "HOST:PORT of `dreamweir serve`")
      ->envname("DREAMWEIR_COORDINATOR")
      ->capture_default_str();
}

inline void AddThreads(CLI::App& app, std::optional<int>& threads, const std::string& help) {
  app.add_option("--threads", threads, help)->check(CLI::Range(1, 1024));
}

// The value that `seconds` has is the default.
inline void AddSeconds(CLI::App& app, double& seconds, const std::string& help) {
  app.add_option("--seconds", seconds, help)
      ->check(CLI::Range(0.0, 86'400.0))
      ->capture_default_str();
}

// Names an experiment by a config, by settings, or by both.
struct ConfigOptions {
  void DeclareConfig(CLI::App& app) {
    app.add_option("CONFIG", config,
                   "The experiment: a YAML file, or a shipped one's name. Settings alone also do");
    AddOverrides(app, overrides);
    AddJsonFlag(app, json);
    app.callback([this] {
      if (IsOverride(config)) overrides.insert(overrides.begin(), std::exchange(config, ""));
    });
  }

  // Returns whether a command's first word is a setting, and not a CONFIG. Run directories are
  // often named like lr=0.1/seed=1.
  static bool IsOverride(const std::string& word) {
    const size_t equals = word.find('=');
    return equals != std::string::npos && word.find('/') > equals && !Exists(word);
  }

  std::string config;
  std::vector<std::string> overrides;
  bool json = false;
};

// Names an experiment that a coordinator has.
struct ExperimentOptions {
  void Declare(CLI::App& app,
               const std::string& help = "An experiment's id, or a live run's directory") {
    app.add_option("ID", experiment, help)->required();
    AddCoordinator(app, coordinator);
    AddJsonFlag(app, json);
  }

  std::string experiment;
  std::string coordinator;
  bool json = false;
};

}  // namespace dreamweir::cli
