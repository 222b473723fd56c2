#include "common/data/space_proto.h"

#include <absl/strings/str_join.h>
#include <google/protobuf/util/json_util.h>

#include <algorithm>
#include <cmath>

#include "common/base/text.h"
#include "common/data/array_proto.h"

namespace dreamweir {
namespace {

constexpr double kMostElements = 1 << 28;
constexpr int64_t kMostChoices = 1 << 16;

absl::Status CheckShape(const google::protobuf::RepeatedField<int64_t>& shape) {
  double elements = 1;
  for (const int64_t side : shape) elements *= static_cast<double>(std::max<int64_t>(0, side));
  if (elements >= 1 && elements <= kMostElements && shape.size() <= 8) return absl::OkStatus();
  return InvalidArgument("it cannot have the shape [", absl::StrJoin(shape, ", "), "]");
}

absl::StatusOr<ArrayType> ObservationOf(const v1::Array& message) {
  DW_RETURN_IF_ERROR(CheckShape(message.shape()));
  if (message.data_type() == 0 || !v1::DataType_IsValid(message.data_type()))
    return InvalidArgument("its data type is not known");
  return ArrayType{static_cast<DType>(message.data_type()),
                   Shape(message.shape().begin(), message.shape().end())};
}

absl::StatusOr<ActionSpace> ActionOf(const v1::ActionSpace& message) {
  DW_RETURN_IF_ERROR(CheckShape(message.shape()));
  ActionSpace space{{message.choices().empty() ? DType::kFloat32 : DType::kInt64,
                     Shape(message.shape().begin(), message.shape().end())},
                    {message.choices().begin(), message.choices().end()},
                    {message.low().begin(), message.low().end()},
                    {message.high().begin(), message.high().end()}};
  const int64_t elements = space.type.elements();
  const int64_t bounded = space.continuous() ? elements : 0;
  if (std::ssize(space.choices) != elements - bounded || std::ssize(space.low) != bounded ||
      std::ssize(space.high) != bounded) {
    return InvalidArgument("it needs choices, or else low and high, for each of its ", elements,
                           " elements");
  }
  for (const int64_t choices : space.choices) {
    if (choices < 1 || choices > kMostChoices)
      return InvalidArgument("it cannot have ", choices, " choices");
  }
  for (int64_t i = 0; i < bounded; ++i) {
    if (!std::isfinite(space.high[i] - space.low[i]) || space.low[i] > space.high[i])
      return InvalidArgument("it cannot range from ", space.low[i], " to ", space.high[i]);
  }
  return space;
}

absl::StatusOr<std::vector<int64_t>> ChoicesOf(const v1::DiscreteObservation& message,
                                               const std::string& name, const Spaces& spaces) {
  const auto found = spaces.observations.find(name);
  if (found == spaces.observations.end()) return InvalidArgument("there is no such observation");
  int64_t total = 0;
  for (const int64_t choices : message.choices()) {
    if (choices < 1 || choices > kMostChoices)
      return InvalidArgument("it cannot have ", choices, " choices");
    total += choices;
  }
  if (total > 0 && found->second.shape != Shape{total})
    return InvalidArgument("its choices need the shape [", total, "]");
  return std::vector<int64_t>(message.choices().begin(), message.choices().end());
}

std::string Describe(const Spaces& spaces) {
  std::vector<std::string> parts;
  parts.reserve(spaces.observations.size() + spaces.actions.size());
  for (const auto& [name, type] : spaces.observations)
    parts.push_back(absl::StrCat("observation ", name, " ", type.ToString(),
                                 spaces.float_images.contains(name) ? " as an image" : ""));
  for (const auto& [name, space] : spaces.actions) {
    parts.push_back(space.continuous()
                        ? absl::StrCat("action ", name, " from [", absl::StrJoin(space.low, " "),
                                       "] to [", absl::StrJoin(space.high, " "), "]")
                        : absl::StrCat("action ", name, " of [", absl::StrJoin(space.choices, " "),
                                       "] choices"));
  }
  for (const auto& [name, type] : spaces.critic_observations)
    parts.push_back(absl::StrCat("the critic's observation ", name, " ", type.ToString()));
  if (spaces.has_action_mask) parts.emplace_back("an action mask");
  return absl::StrJoin(parts, ", ");
}

std::string Explain(const Spaces& spaces, const std::string& name, const ArrayType& type) {
  const auto discrete = spaces.discrete.find(name);
  const bool is_discrete = discrete != spaces.discrete.end();
  if (spaces.IsImage(name)) {
    return absl::StrCat("an image of ", absl::StrJoin(type.shape, "x"),
                        is_discrete         ? " booleans"
                        : IsByteImage(type) ? " bytes"
                                            : " floats");
  }
  if (is_discrete && !discrete->second.empty())
    return absl::StrCat("one-hot, of ", absl::StrJoin(discrete->second, ", "), " choices");
  return absl::StrCat("a vector of ", type.elements(), is_discrete ? " booleans" : " numbers");
}

std::string Explain(const ActionSpace& space) {
  if (!space.continuous())
    return absl::StrCat("discrete, of ", absl::StrJoin(space.choices, ", "), " choices");
  return absl::StrCat(space.low.size(), " continuous, from [", absl::StrJoin(space.low, ", "),
                      "] to [", absl::StrJoin(space.high, ", "), "]");
}

}  // namespace

std::string ExplainSpaces(const Spaces& spaces) {
  constexpr size_t kLongest = 160;
  std::string text = "The agent sees and does:";
  for (const auto& [name, type] : spaces.observations)
    absl::StrAppend(&text, "\n  observation ", name, ": ",
                    Abridge(Explain(spaces, name, type), kLongest));
  const Spaces critic = CriticSpaces(spaces);
  for (const auto& [name, type] : critic.observations)
    absl::StrAppend(&text, "\n  observation ", name,
                    ", only for the critic: ", Abridge(Explain(critic, name, type), kLongest));
  for (const auto& [name, space] : spaces.actions)
    absl::StrAppend(&text, "\n  action ", name, ": ", Abridge(Explain(space), kLongest));
  if (spaces.has_action_mask) text += "\n  an action mask says which choices are legal";
  for (const std::string& note : spaces.notes) absl::StrAppend(&text, "\n  note: ", note);
  return text;
}

v1::Spaces ToProto(const Spaces& spaces) {
  v1::Spaces message;
  message.set_layout(spaces.layout);
  message.set_steps_per_second(spaces.steps_per_second);
  message.set_action_mask(spaces.has_action_mask);
  for (const auto& [name, type] : spaces.critic_observations)
    SetType(type, (*message.mutable_critic_observations())[name]);
  for (const auto& [name, type] : spaces.observations)
    SetType(type, (*message.mutable_observations())[name]);
  for (const auto& [name, space] : spaces.actions) {
    v1::ActionSpace& action = (*message.mutable_actions())[name];
    action.mutable_shape()->Assign(space.type.shape.begin(), space.type.shape.end());
    action.mutable_choices()->Assign(space.choices.begin(), space.choices.end());
    action.mutable_low()->Assign(space.low.begin(), space.low.end());
    action.mutable_high()->Assign(space.high.begin(), space.high.end());
  }
  for (const auto& [name, choices] : spaces.discrete)
    (*message.mutable_discrete())[name].mutable_choices()->Assign(choices.begin(), choices.end());
  message.mutable_float_images()->Assign(spaces.float_images.begin(), spaces.float_images.end());
  message.mutable_notes()->Assign(spaces.notes.begin(), spaces.notes.end());
  return message;
}

absl::StatusOr<Spaces> FromProto(const v1::Spaces& message) {
  if (message.observations().empty() || message.actions().empty())
    return InvalidArgument("there must be an observation and an action");
  Spaces spaces{.layout = message.layout()};
  for (const auto& [name, array] : message.observations()) {
    DW_ASSIGN_OR_RETURN(spaces.observations[name],
                        Annotate(ObservationOf(array), "observation " + name));
  }
  // Until the end, the critic's lie among the others, so that the same checks hold for them.
  for (const auto& [name, array] : message.critic_observations()) {
    if (spaces.observations.contains(name))
      return InvalidArgument("observation ", name, " cannot also be only the critic's");
    DW_ASSIGN_OR_RETURN(spaces.observations[name],
                        Annotate(ObservationOf(array), "observation " + name));
  }
  for (const auto& [name, action] : message.actions()) {
    DW_ASSIGN_OR_RETURN(spaces.actions[name], Annotate(ActionOf(action), "action " + name));
  }
  for (const auto& [name, discrete] : message.discrete()) {
    DW_ASSIGN_OR_RETURN(spaces.discrete[name], Annotate(ChoicesOf(discrete, name, spaces),
                                                        "discrete observation " + name));
  }
  for (const std::string& name : message.float_images()) {
    const auto found = spaces.observations.find(name);
    if (found == spaces.observations.end() || found->second.dtype != DType::kFloat32 ||
        found->second.shape.size() != 3)
      return InvalidArgument("the float image ", name,
                             " must be an observation of F32 with 3 axes");
    spaces.float_images.insert(name);
  }
  for (const auto& [name, array] : message.critic_observations())
    spaces.critic_observations.insert(spaces.observations.extract(name));
  spaces.has_action_mask = message.action_mask();
  if (spaces.has_action_mask && CountChoices(spaces) == 0)
    return InvalidArgument("an action mask needs a discrete action");
  if (std::isfinite(message.steps_per_second()) && message.steps_per_second() > 0)
    spaces.steps_per_second = message.steps_per_second();
  spaces.notes.assign(message.notes().begin(), message.notes().end());
  return spaces;
}

std::string SpacesToJson(const Spaces& spaces) {
  google::protobuf::util::JsonPrintOptions options;
  options.add_whitespace = options.preserve_proto_field_names = true;
  std::string json;
  google::protobuf::util::MessageToJsonString(ToProto(spaces), &json, options).IgnoreError();
  return json;
}

absl::StatusOr<Spaces> SpacesFromJson(std::string_view json) {
  v1::Spaces message;
  DW_RETURN_IF_ERROR(google::protobuf::util::JsonStringToMessage(json, &message));
  return FromProto(message);
}

absl::Status CheckSameSpaces(const Spaces& found, const Spaces& expected) {
  if (Describe(found) == Describe(expected)) return absl::OkStatus();
  return InvalidArgument("the environment has ", Describe(found), "; but the run's had ",
                         Describe(expected));
}

}  // namespace dreamweir
