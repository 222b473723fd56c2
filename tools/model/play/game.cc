#include "tools/model/play/game.h"

#include <absl/strings/escaping.h>

#include "common/base/status.h"
#include "common/video/picture.h"

namespace dreamweir::cli {
namespace {

// Each of the images in `array`, whose last three axes are an image's.
Json Pictures(const Array& array) {
  Json pictures = Json::array();
  for (const Tensor& image : nn::View(array).flatten(0, -4).unbind(0)) {
    const Array rgb = video::ToRgb(nn::ToArrays({{"", image}}).at(""));
    pictures.push_back({{"height", image.size(0)},
                        {"width", image.size(1)},
                        {"rgb", absl::Base64Escape(rgb.bytes())}});
  }
  return pictures;
}

}  // namespace

absl::StatusOr<Json> Game::Answer(const Json& request) {
  if (request.value("reset", false) || row_.empty() || Flag(column::kIsLast)) {
    DW_RETURN_IF_ERROR(Reset());
  } else {
    DW_RETURN_IF_ERROR(Step(request.at("driver"), request.value("keys", std::set<std::string>())));
  }
  Json reply = {
      {"frame",
       Pictures(row_.at(column::Observation(dream_.spaces().observations.begin()->first)))[0]},
      {"step", steps_},
      {"reward", steps_ == 0 ? 0 : row_.at(column::kReward).values<float>()[0]},
      {"return", total_reward_},
      {"end", Flag(column::kIsTerminal) ? "ended"
              : Flag(column::kIsLast)   ? "cut at the horizon"
                                        : ""},
      {"action", Json::array()},
      {"has_agent", agent_ != nullptr},
      {"recorded_actions_left", RecordedActionsLeft()},
      {"keys", keymap_.words()},
      {"details", Json::object()}};
  for (const auto& [name, action] : action_) {
    for (int64_t i = 0; i < action.type().elements(); ++i)
      reply["action"].push_back(ElementOf(action, i));
  }
  if (!request.value("details", false)) return reply;
  for (const auto& [name, pictures] : dream_.details())
    reply["details"][name.substr(dreams::kDetail.size())] = Pictures(pictures);
  return reply;
}

absl::Status Game::Reset() {
  steps_ = 0;
  total_reward_ = 0;
  action_.clear();
  if (agent_ != nullptr) agent_state_ = agent_->InitialState({1});
  DW_ASSIGN_OR_RETURN(row_, dream_.Reset());
  while (Flag(column::kIsContext)) {
    DW_ASSIGN_OR_RETURN(row_, dream_.Step(Consult(row_)));
  }
  return absl::OkStatus();
}

absl::Status Game::Step(const std::string& driver, const std::set<std::string>& keys) {
  if (driver == "person") {
    action_ = Consult(keymap_.Press(keys));
  } else if (driver == "recording" && RecordedActionsLeft() > 0) {
    action_ = Consult(SliceRows(dream_.spawn(0).recorded_actions, steps_, 1));
  } else if (driver == "agent" && agent_ != nullptr) {
    action_ = Consult(std::nullopt);
  } else {
    return InvalidArgument("there is no ", driver, " to take the next step");
  }
  DW_ASSIGN_OR_RETURN(row_, dream_.Step(action_));
  ++steps_;
  total_reward_ += row_.at(column::kReward).values<float>()[0];
  return absl::OkStatus();
}

Arrays Game::Consult(const std::optional<Arrays>& action) {
  if (agent_ == nullptr) return *action;
  const c10::InferenceMode inference;
  Tensors rows = nn::ToTensors(action.value_or(Arrays()), agent_->device());
  rows.merge(nn::ToTensors(row_, agent_->device()));
  rows.at(column::kIsContext).fill_(action ? 1 : 0);
  agents::Policy::Decision decision =
      agent_->Act(rows, agent_state_, agents::ActingMode::kSample,
                  nn::SeededNoise(turns_++, 0, 1, agent_->device()));
  agent_state_ = std::move(decision.state);
  std::erase_if(decision.columns,
                [](const auto& named) { return !named.first.starts_with(column::Action("")); });
  return nn::ToArrays(decision.columns);
}

int64_t Game::RecordedActionsLeft() const {
  return std::max<int64_t>(0, dream_.spawn(0).recorded_actions.begin()->second.rows() - steps_);
}

}  // namespace dreamweir::cli
