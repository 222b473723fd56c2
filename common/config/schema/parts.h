// Finds the sections that several agents share.
#pragma once

#include "dreamweir/v1/experiment.pb.h"

namespace dreamweir::config {

// Returns false only for an experiment that trains nothing but a dream's model.
inline bool HasAgent(const v1::ExperimentSpec& spec) {
  return spec.agent().kind_case() != v1::AgentSpec::KIND_NOT_SET;
}

inline bool HasEvaluator(const v1::ExperimentSpec& spec) {
  return HasAgent(spec) && spec.evaluation().episodes() > 0;
}

// Returns the field of AgentSpec that is set, or null if none is.
inline const google::protobuf::FieldDescriptor* AgentField(const v1::ExperimentSpec& spec) {
  return v1::AgentSpec::descriptor()->FindFieldByNumber(spec.agent().kind_case());
}

// Returns the field of DreamSpec's `model` that is set, or null if none is.
inline const google::protobuf::FieldDescriptor* ModelField(const v1::ExperimentSpec& spec) {
  return v1::DreamSpec::descriptor()->FindFieldByNumber(spec.dream().model_case());
}

// Returns the agent's `encoder` setting, which is empty unless it names a module of the user's.
inline std::string EncoderOf(const v1::ExperimentSpec& spec) {
  if (!HasAgent(spec)) return "";
  const auto& agent = v1::AgentSpec::GetReflection()->GetMessage(spec.agent(), AgentField(spec));
  const auto* field = agent.GetDescriptor()->FindFieldByName("encoder");
  return field == nullptr ? "" : agent.GetReflection()->GetString(agent, field);
}

// Returns the agent's section of type `Section`, or an empty one if it has none. The experiment
// must have an agent.
template <typename Section>
const Section& PartOf(const v1::ExperimentSpec& spec) {
  const auto& agent = v1::AgentSpec::GetReflection()->GetMessage(spec.agent(), AgentField(spec));
  for (int i = 0; i < agent.GetDescriptor()->field_count(); ++i) {
    const google::protobuf::FieldDescriptor* field = agent.GetDescriptor()->field(i);
    if (field->message_type() == Section::descriptor()) {
      return google::protobuf::DownCastMessage<Section>(
          agent.GetReflection()->GetMessage(agent, field));
    }
  }
  return Section::default_instance();
}

}  // namespace dreamweir::config
