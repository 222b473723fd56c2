#include "services/coordinator/experiments/run_stats.h"

#include <algorithm>

#include "common/base/status.h"
#include "common/config/chosen_settings.h"
#include "common/run/episode_info.h"

namespace dreamweir::coordinator {
namespace {

constexpr absl::Duration kRateWindow = absl::Seconds(10);
constexpr size_t kRecentEpisodes = 20;
constexpr size_t kRecentDreams = 1000;

template <typename Episodes, typename Field>
double Mean(const Episodes& episodes, Field field) {
  double total = 0;
  for (const v1::Episode& episode : episodes)
    total += static_cast<double>(std::invoke(field, episode));
  return total / static_cast<double>(episodes.size());
}

}  // namespace

RunStats::RunStats(const v1::ExperimentSpec& spec, const RunDirectory& run,
                   v1::ExperimentStatus& status, WriteQueue& writes)
    : stop_(spec.stop()),
      status_(status),
      writes_(writes),
      log_(std::make_shared<telemetry::ScalarLog>(run, status.starts(),
                                                  /*offline=*/spec.actors().count() == 0)),
      episode_log_(run, status.starts()),
      start_(SteadyNow() - absl::Seconds(status.wall_seconds())) {}

void RunStats::Add(const v1::Report& report) {
  for (const int64_t frames : report.frames())
    status_.set_env_frames(status_.env_frames() + frames);
  for (const v1::Episode& episode : report.episodes()) Add(episode);
  if (!report.episodes().empty()) SummarizeTrainInfo();
  for (const v1::Episode& dream : report.dreams()) {
    dreams_.push_back(dream);
    if (dreams_.size() > kRecentDreams) dreams_.pop_front();
  }
  for (const v1::Evaluation& evaluation : report.evaluations()) Add(evaluation);
  for (const v1::NewVideo& video : report.videos())
    writes_.Post([log = log_, video] { return log->Write(video); });
  if (report.has_progress()) Add(report.progress());
  if (episode_log_.IsDue(status_.env_steps())) LogEpisodes();
}

void RunStats::LogSettings(const v1::ExperimentSpec& spec) {
  writes_.Post([log = log_, spec] { return log->WriteSettings(config::AllSettings(spec)); });
}

void RunStats::LogEpisodes() { episode_log_.Write(status_.env_steps(), writes_); }

void RunStats::Write(telemetry::Scalars scalars) {
  writes_.Post([log = log_, scalars = std::move(scalars)] { return log->Write(scalars); });
}

void RunStats::Add(const v1::Episode& episode) {
  episode_log_.Add(episode.total_reward(), episode.length());
  episodes_.push_back(episode);
  has_new_episodes_ = true;
  if (episodes_.size() > kRecentEpisodes) episodes_.pop_front();
  status_.set_train_return(Mean(episodes_, &v1::Episode::total_reward));
  info_window_.push_back(episode);
  if (std::ssize(info_window_) > kInfoWindow) info_window_.pop_front();
}

void RunStats::SummarizeTrainInfo() {
  InfoAverager averager;
  for (const v1::Episode& episode : info_window_) averager.Add(episode);
  v1::InfoSummary info = WithKnownNames(averager.Summary());
  // An environment that reports only its successes has had none lately.
  if (status_.train_info().has_success_rate()) info.set_success_rate(info.success_rate());
  *status_.mutable_train_info() = std::move(info);
}

v1::InfoSummary RunStats::WithKnownNames(v1::InfoSummary info) {
  const std::map<std::string, double> means(info.means().begin(), info.means().end());
  for (const auto& [name, mean] : means) {
    if (info_names_.size() < 2 * kMostInfoNames) info_names_.insert(name);
    if (!info_names_.contains(name)) info.mutable_means()->erase(name);
  }
  return info;
}

void RunStats::Add(const v1::Evaluation& evaluation) {
  evaluated_updates_ = evaluation.updates();
  const bool meets_goal =
      stop_.has_eval_return() && evaluation.mean_return() >= stop_.eval_return();
  // A resume begins with the weights that the start before it ended with, which have their score.
  const bool is_repeat = status_.has_eval_return() && status_.has_evaluated_updates() &&
                         status_.evaluated_updates() == evaluation.updates();
  if (is_repeat && (goal_met_ || !meets_goal)) return;
  v1::InfoSummary info = WithKnownNames(evaluation.info());
  if (status_.train_info().has_success_rate() || status_.eval_info().has_success_rate())
    info.set_success_rate(info.success_rate());
  if (!goal_met_) {
    *status_.mutable_eval_info() = info;
    status_.set_eval_return(evaluation.mean_return());
    status_.set_evaluated_updates(evaluation.updates());
  }
  goal_met_ |= meets_goal;
  telemetry::Scalars scalars{evaluation.env_steps(),
                             evaluation.updates(),
                             status_.wall_seconds(),
                             {evaluation.metrics().begin(), evaluation.metrics().end()}};
  scalars.values.merge(InfoMetrics(info, "eval"));
  scalars.values["eval_return"] = evaluation.mean_return();
  scalars.values["eval_length"] = Mean(evaluation.episodes(), &v1::Episode::length);
  Write(std::move(scalars));
}

void RunStats::Add(const v1::LearnerProgress& progress) {
  if (progress.has_updates() && progress.updates() < status_.updates()) marks_.clear();
  if (progress.has_env_steps()) status_.set_env_steps(progress.env_steps());
  if (progress.has_updates()) status_.set_updates(progress.updates());
  if (progress.has_dream_steps()) status_.set_dream_steps(progress.dream_steps());
  if (progress.has_model_updates()) status_.set_model_updates(progress.model_updates());
  marks_.push_back({SteadyNow(), status_.env_steps(), status_.updates(), status_.dream_steps()});
  if (progress.metrics().empty()) return;

  telemetry::Scalars scalars{status_.env_steps(),
                             status_.updates(),
                             status_.wall_seconds(),
                             {progress.metrics().begin(), progress.metrics().end()}};
  scalars.values["env_frames"] = static_cast<double>(status_.env_frames());
  scalars.values["env_steps_per_second"] = status_.env_steps_per_second();
  scalars.values["updates_per_second"] = status_.updates_per_second();
  if (progress.has_model_updates())
    scalars.values["model_updates"] = static_cast<double>(progress.model_updates());
  if (progress.has_dream_steps())
    scalars.values["dream_steps"] = static_cast<double>(progress.dream_steps());
  if (progress.has_dream_steps() && !dreams_.empty())
    scalars.values["dream_return"] = Mean(std::exchange(dreams_, {}), &v1::Episode::total_reward);
  scalars.values.merge(TakeEpisodeMetrics());
  Write(std::move(scalars));
}

std::map<std::string, double> RunStats::TakeEpisodeMetrics() {
  if (episodes_.empty()) return {};
  has_new_episodes_ = false;
  std::map<std::string, double> metrics = InfoMetrics(status_.train_info(), "train");
  metrics["train_return"] = status_.train_return();
  metrics["train_length"] = Mean(episodes_, &v1::Episode::length);
  return metrics;
}

void RunStats::Finish() {
  LogEpisodes();
  if (has_new_episodes_)
    Write({status_.env_steps(), status_.updates(), status_.wall_seconds(), TakeEpisodeMetrics()});
}

void RunStats::Advance(absl::Time now, bool is_queued) {
  if (is_queued) start_ = now - absl::Seconds(status_.wall_seconds());
  status_.set_wall_seconds(absl::ToDoubleSeconds(now - start_));
  while (marks_.size() > 2 && now - marks_.front().time > kRateWindow) marks_.pop_front();
  double dream_steps_per_second = 0;
  if (marks_.size() > 1) {
    const Mark& from = marks_.front();
    const double seconds = absl::ToDoubleSeconds(now - from.time);
    status_.set_env_steps_per_second(static_cast<double>(status_.env_steps() - from.env_steps) /
                                     seconds);
    status_.set_updates_per_second(static_cast<double>(status_.updates() - from.updates) / seconds);
    dream_steps_per_second =
        static_cast<double>(status_.dream_steps() - from.dream_steps) / seconds;
  }

  status_.clear_progress();
  status_.clear_seconds_left();
  const auto approach = [&](auto limit, auto done, double rate) {
    if (limit == 0) return;  // Unset.
    const double share = std::min(1.0, static_cast<double>(done) / static_cast<double>(limit));
    status_.set_progress(std::max(status_.progress(), share));
    if (rate <= 0) return;
    const double left = (1 - share) * static_cast<double>(limit) / rate;
    if (!status_.has_seconds_left() || left < status_.seconds_left())
      status_.set_seconds_left(left);
  };
  approach(stop_.env_steps(), status_.env_steps(), status_.env_steps_per_second());
  approach(stop_.updates(), status_.updates(), status_.updates_per_second());
  approach(stop_.dream_steps(), status_.dream_steps(), dream_steps_per_second);
  approach(stop_.seconds(), status_.wall_seconds(), 1);
}

}  // namespace dreamweir::coordinator
