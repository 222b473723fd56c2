#include "services/replay/standalone.h"

#include <absl/strings/str_replace.h>
#include <spdlog/spdlog.h>

#include <set>

#include "common/base/flags.h"
#include "common/base/logging.h"
#include "common/base/seeds.h"
#include "common/config/checks/validation.h"
#include "common/config/experiment.h"
#include "common/config/resources/memory.h"
#include "common/config/schema/schema.h"
#include "services/replay/shard.h"

namespace dreamweir::replay {
namespace {

struct Flags {
  std::string listen = "127.0.0.1:7350";
  std::string metrics_listen = "127.0.0.1:0";
  std::string address_file;
  std::string directory;
  std::vector<std::string> tables = {"default"};
  std::vector<std::string> overrides;
  uint64_t seed = UniqueId();
  bool insecure = false;
};

// A flag for a key of the experiment's replay section.
void AddSetting(CLI::App& app, const std::string& key, const std::string& help, Flags& flags) {
  const v1::Setting& setting =
      config::SettingOf(*v1::ReplaySpec::descriptor()->FindFieldByName(key));
  app.add_option_function<std::string>(
         "--" + absl::StrReplaceAll(key, {{"_", "-"}}),
         [key, &flags](const std::string& value) {
           flags.overrides.push_back(absl::StrCat("replay.", key, "=", value));
         },
         help.empty() ? setting.doc() : help)
      ->default_str(setting.default_());
}

absl::Status Serve(const Flags& flags, const std::stop_token& stop) {
  DW_ASSIGN_OR_RETURN(const v1::ReplaySpec spec, config::ResolveReplay(flags.overrides));
  DW_RETURN_IF_ERROR(Annotate(rpc::CheckAddress(flags.metrics_listen), "--metrics-listen"));
  DW_RETURN_IF_ERROR(Annotate(rpc::CheckAddress(flags.listen), "--listen"));
  const std::set<std::string> names(flags.tables.begin(), flags.tables.end());
  for (const std::string& name : names)
    DW_RETURN_IF_ERROR(Annotate(config::CheckName(name), "--table"));
  DW_RETURN_IF_ERROR(config::CheckReplayFits(spec, FindMemoryLimit()));

  PreferHugePages(spec.capacity());
  Shard shard;
  for (const std::string& name : names) {
    Table& table = shard.AddTable(name, OptionsFor(spec, 1.0 / static_cast<double>(names.size()),
                                                   DeriveSeed(flags.seed, name)));
    if (!flags.directory.empty())
      DW_RETURN_IF_ERROR(table.KeepIn({.directory = Path(flags.directory) / name}, stop));
  }
  telemetry::Metrics metrics({{"role", "replay"}});
  DW_RETURN_IF_ERROR(metrics.Expose(flags.metrics_listen));
  rpc::ServerLimits limits = shard.limits();
  limits.insecure = flags.insecure;
  DW_ASSIGN_OR_RETURN(const auto server, rpc::Server::Start(flags.listen, {&shard}, limits));
  spdlog::info("listening on {}; metrics on {}; rows are kept {}", server.address(),
               metrics.address(),
               flags.directory.empty() ? "only in memory, without --dir" : "in " + flags.directory);
  if (!flags.address_file.empty())
    DW_RETURN_IF_ERROR(WriteFileAtomically(flags.address_file, server.address()));
  shard.ShowMetrics(metrics, stop);
  return absl::OkStatus();
}

}  // namespace

int RunStandalone(int argc, char** argv) {
  const std::stop_token stop = StopOnSignals();
  Flags flags;
  CLI::App app(
      "A replay server for learners of your own. With --experiment, it joins one as a shard "
      "instead, and --help lists other flags.",
      "dreamweir-replay");
  app.add_option("--listen", flags.listen, "HOST:PORT")->capture_default_str();
  app.add_flag("--insecure", flags.insecure,
               "Without DREAMWEIR_CREDENTIALS, serve anybody, also beyond loopback");
  app.add_option("--dir", flags.directory, "Keep the rows here too, and reload them at start");
  app.add_option("--table", flags.tables, "The tables' names")->capture_default_str();
  AddSetting(app, "capacity", "Memory for rows, in equal parts for the tables", flags);
  AddSetting(app, "selector", "uniform, prioritized, recency, newest_quarter or queue", flags);
  AddSetting(app, "priority_exponent", "", flags);
  AddSetting(app, "half_life", "", flags);
  app.add_option("--seed", flags.seed, "Of the draws; by default a random one");
  app.add_option("--metrics-listen", flags.metrics_listen, "HOST:PORT for Prometheus")
      ->capture_default_str();
  app.add_option("--address-file", flags.address_file, "Gets HOST:PORT once it serves, for port 0");
  app.footer("Example: dreamweir-replay --capacity 8GiB --selector prioritized --dir replay");
  if (const auto code = ParseFlags(app, argc, argv)) return *code;
  InitLogging("replay");
  return ReportOutcome(CatchExceptions([&] { return Serve(flags, stop); }));
}

}  // namespace dreamweir::replay
