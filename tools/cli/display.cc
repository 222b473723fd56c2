#include "tools/cli/display.h"

#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <vector>

#include "common/base/text.h"
#include "common/run/summary.h"

namespace dreamweir::cli {
namespace {

constexpr size_t kLongestSettings = 160;

using Table = std::vector<std::vector<std::string>>;

std::string Align(const Table& rows) {
  std::vector<size_t> widths(rows.front().size());
  for (const auto& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const auto& row : rows) {
    for (size_t i = 0; i < row.size(); ++i)
      absl::StrAppendFormat(&text, "%-*s", widths[i] > 0 ? widths[i] + 2 : 0, row[i]);
    text.resize(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

std::string Short(double number) {
  return absl::StrFormat("%.*f",
                         std::abs(number) < 10    ? 2
                         : std::abs(number) < 100 ? 1
                                                  : 0,
                         number);
}

std::string EvalReturn(const v1::ExperimentStatus& status) {
  return status.has_eval_return() ? Short(status.eval_return()) : "-";
}

std::string SuccessRate(const v1::InfoSummary& info) {
  return info.has_success_rate() ? absl::StrFormat("%.0f%%", 100 * info.success_rate()) : "-";
}

std::string Successes(const v1::ExperimentStatus& status) {
  if (!status.train_info().has_success_rate() && !status.eval_info().has_success_rate()) return "";
  return absl::StrCat("success ", SuccessRate(status.train_info()), " (",
                      SuccessRate(status.eval_info()), ")  ");
}

std::string StateOf(const v1::ExperimentStatus& status) {
  return status.queue_position() > 0 ? absl::StrCat("queued (", status.queue_position(), ")")
                                     : StateName(status.state());
}

std::string Figures(const v1::ExperimentStatus& status) {
  if (status.queue_position() > 0) return StateOf(status);
  for (const v1::WorkerStatus& worker : status.workers()) {
    if (worker.pid() == 0)
      return absl::StrCat(WorkerNameOf(worker), " is waiting for ", worker.waiting_for());
  }
  if (status.state() == v1::STATE_PENDING) return "starting";
  std::string text = absl::StrCat(WithCommas(status.env_steps()), " steps  return ",
                                  status.has_train_return() ? Short(status.train_return()) : "-",
                                  " (eval ", EvalReturn(status), ")  ", Successes(status),
                                  Short(status.env_steps_per_second()), " steps/s  ",
                                  Short(status.updates_per_second()), " updates/s");
  if (status.dream_steps() > 0) {
    absl::StrAppend(&text, "  ", WithCommas(status.dream_steps()), " dreamed");
  } else if (status.model_updates() > 0) {
    absl::StrAppend(&text, "  ", WithCommas(status.model_updates()), " model updates");
  }
  if (const std::string& reason = status.stop_reason(); !reason.empty())
    return text +
           (reason == "requested" || reason == "eval_return" ? "  ending" : "  last evaluation");
  return status.has_seconds_left() ? text + "  " + FormatSeconds(status.seconds_left()) + " left"
                                   : text;
}

std::vector<std::string> SettingsOf(const v1::ExperimentStatus& status) {
  std::vector<std::string> settings;
  const std::map<std::string, std::string> sorted(status.settings().begin(),
                                                  status.settings().end());
  settings.reserve(sorted.size());
  for (const auto& [key, value] : sorted) settings.push_back(absl::StrCat(key, "=", value));
  return settings;
}

size_t TerminalWidth() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

// Leaves the last column free: a line that wraps cannot be drawn over.
std::string Bar(const v1::ExperimentStatus& status, size_t width) {
  std::string line = Figures(status);
  if (status.has_progress()) {
    const size_t cells = std::clamp<size_t>(width, 88, 110) - 80;
    std::string bar(static_cast<size_t>(status.progress() * static_cast<double>(cells)), '#');
    bar.resize(cells, '-');
    line = absl::StrCat("[", bar, "] ", line);
  }
  return line.substr(0, width - 1);
}

std::string Outcome(const v1::ExperimentStatus& status) {
  const std::string state = StateOf(status);
  if (status.state() == v1::STATE_FAILED) return state + ": " + status.error();
  return status.state() == v1::STATE_SUCCEEDED ? state + ": reached stop." + status.stop_reason()
                                               : state;
}

}  // namespace

bool ShowsOnTerminal() {
  const char* kind = std::getenv("TERM");  // NOLINT(concurrency-mt-unsafe)
  return isatty(STDERR_FILENO) != 0 && (kind == nullptr || std::string_view(kind) != "dumb");
}

void ProgressDisplay::Erase() const {
  if (terminal_) std::cerr << "\r\x1b[K";
}

void ProgressDisplay::Warn(const v1::ExperimentStatus& status) {
  for (const v1::WorkerStatus& worker : status.workers()) {
    // The other ranks and actors are in `status`.
    if (worker.index() == 0 && !worker.device().empty() &&
        (worker.role() == v1::ROLE_LEARNER || worker.device() != "the CPU") &&
        devices_.insert(WorkerNameOf(worker)).second) {
      Erase();
      std::cerr << WorkerNameOf(worker) << " runs on " << worker.device() << '\n';
    }
    int& told = restarts_[WorkerNameOf(worker)];
    if (std::exchange(told, worker.restarts()) >= worker.restarts()) continue;
    Erase();
    std::cerr << "restarting, because " << worker.restart_cause() << '\n';
  }
  for (; warnings_ < status.warnings_size(); ++warnings_) {
    Erase();
    std::cerr << "warning: " << status.warnings(warnings_) << '\n';
  }
}

void ProgressDisplay::Show(const v1::ExperimentStatus& status) {
  Warn(status);
  if (HasEnded(status)) return;
  if (terminal_) {
    std::cerr << absl::StrCat("\r", Bar(status, TerminalWidth()), "\x1b[K");
  } else if (line_.Due()) {
    std::cerr << absl::StrFormat("%6s  %s\n", FormatSeconds(status.wall_seconds()),
                                 Figures(status));
  }
}

std::string Describe(const v1::ExperimentStatus& status) {
  Table facts = {{"  eval return", EvalReturn(status)},
                 {"  env steps", WithCommas(status.env_steps())},
                 {"  updates", WithCommas(status.updates())},
                 {"  time", FormatSeconds(status.wall_seconds())}};
  if (status.eval_info().has_success_rate())
    facts.insert(facts.begin() + 1, {"  eval success", SuccessRate(status.eval_info())});
  if (status.dream_steps() > 0)
    facts.push_back({"  dream steps", WithCommas(status.dream_steps())});
  if (status.model_updates() > 0)
    facts.push_back({"  model updates", WithCommas(status.model_updates())});
  if (status.restarts() > 0) facts.push_back({"  restarts", absl::StrCat(status.restarts())});
  if (status.preemptions() > 0)
    facts.push_back({"  preemptions", absl::StrCat(status.preemptions())});
  if (status.has_seed()) facts.push_back({"  seed", absl::StrCat(status.seed())});
  if (!status.owner().empty()) facts.push_back({"  owner", status.owner()});
  if (status.state() == v1::STATE_RUNNING) facts.push_back({"  now", Figures(status)});
  facts.push_back({"  files", FilesOf(status)});
  std::string text = absl::StrCat(status.id(), " ", Outcome(status), "\n", Align(facts));
  if (status.workers().empty()) return text;

  Table workers = {{"WORKER", "PID", "METRICS", "RESTARTS", "WAITING FOR", "DEVICE"}};
  for (const v1::WorkerStatus& worker : status.workers()) {
    workers.push_back({WorkerNameOf(worker), worker.pid() == 0 ? "-" : absl::StrCat(worker.pid()),
                       worker.metrics_address(), absl::StrCat(worker.restarts()),
                       worker.waiting_for(), worker.device()});
  }
  return text + "\n" + Align(workers);
}

std::string Tabulate(const v1::ListResponse& list) {
  Table rows = {{"ID", "STATE", "ENV STEPS", "UPDATES", "EVAL RETURN", "TIME", "SEED", "", ""}};
  std::map<std::string, int> uses;
  for (const v1::ExperimentStatus& status : list.experiments()) {
    for (const std::string& setting : SettingsOf(status)) ++uses[setting];
  }
  for (const v1::ExperimentStatus& status : list.experiments()) {
    std::vector<std::string> own = SettingsOf(status);
    std::erase_if(own,
                  [&](const std::string& one) { return uses[one] == list.experiments_size(); });
    if (own.empty() && uses.size() > static_cast<size_t>(status.settings_size()) &&
        status.has_seed())
      own = {"(defaults)"};
    rows.push_back({status.id(), StateOf(status), WithCommas(status.env_steps()),
                    WithCommas(status.updates()), EvalReturn(status),
                    FormatSeconds(status.wall_seconds()),
                    status.has_seed() ? absl::StrCat(status.seed()) : "-", status.owner(),
                    Abridge(absl::StrJoin(own, " "), kLongestSettings)});
    if (!status.owner().empty()) rows[0][7] = "OWNER";
    if (!own.empty()) rows[0][8] = "SETTINGS THAT DIFFER";
  }
  return Align(rows);
}

SweepDisplay::~SweepDisplay() { Erase(); }

void SweepDisplay::Erase() {
  if (lines_ > 0) std::cerr << absl::StrCat("\x1b[", std::exchange(lines_, 0), "A\r\x1b[J");
}

void SweepDisplay::Say(const std::string& line) {
  Erase();
  std::cerr << line << '\n';
}

void SweepDisplay::Show(const v1::ListResponse& list, size_t total) {
  constexpr size_t kMostLines = 12;
  std::map<std::string, size_t> counts;
  std::vector<std::string> lines = {""};
  for (const v1::ExperimentStatus& status : list.experiments()) {
    for (const std::string& warning : status.warnings()) {
      if (told_.insert(warning).second) Say(absl::StrCat("warning: ", status.id(), ": ", warning));
    }
    if (HasEnded(status) && told_.insert(status.id()).second)
      Say(absl::StrCat(status.id(), " ", Outcome(status)));
    const bool is_queued = status.queue_position() > 0;
    ++counts[HasEnded(status) ? StateName(status.state()) : is_queued ? "queued" : "running"];
    if (!HasEnded(status) && !is_queued && lines.size() < kMostLines)
      lines.push_back(absl::StrCat("  ", status.id(), "  ", Figures(status)));
  }
  lines[0] = absl::StrCat(
      total, " runs: ", absl::StrJoin(counts, ", ", [](std::string* text, const auto& count) {
        absl::StrAppend(text, count.second, " ", count.first);
      }));
  if (!terminal_) {
    if (line_.Due()) std::cerr << absl::StrJoin(lines, "\n") << '\n';
    return;
  }
  Erase();
  for (const std::string& line : lines) std::cerr << line.substr(0, TerminalWidth() - 1) + "\n";
  lines_ = lines.size();
}

}  // namespace dreamweir::cli
