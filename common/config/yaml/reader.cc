#include "common/config/yaml/reader.h"

#include <absl/log/absl_check.h>
#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <utf8_validity.h>

#include <vector>

#include "common/base/status.h"
#include "common/base/text.h"
#include "common/config/schema/free_form.h"
#include "common/config/schema/scalars.h"
#include "common/config/yaml/yaml_text.h"

namespace dreamweir::config {
namespace {

std::string Describe(const YAML::Node& node) {
  if (node.IsScalar()) return absl::StrCat("\"", node.Scalar(), "\"");
  if (node.IsSequence()) return node.size() == 0 ? "an empty list" : "a list";
  return node.IsMap() ? "a mapping" : "null";
}

std::vector<std::string> KeysOf(const Message& message) {
  std::vector<std::string> known;
  known.reserve(message.GetDescriptor()->field_count());
  for (int i = 0; i < message.GetDescriptor()->field_count(); ++i) {
    known.emplace_back(message.GetDescriptor()->field(i)->name());
  }
  return known;
}

std::string UnknownKey(const Message& message, std::string_view section, std::string_view name) {
  const std::vector<std::string> known = KeysOf(message);
  for (const std::string& inner : known) {
    const auto* type = message.GetDescriptor()->FindFieldByName(inner)->message_type();
    if (section.empty() || type == nullptr || type->FindFieldByName(name) == nullptr) continue;
    return absl::StrCat("is not a setting; did you mean ", section, ".", inner, ".", name, "?");
  }
  return absl::StrCat("is not a setting; ", Suggest(name, known, JoinKey(section, "")));
}

// Returns whether a free-form value goes to Python.
bool IsArgument(std::string_view key) {
  key = absl::StripPrefix(key, "evaluation.");
  return key.starts_with("env.kwargs.") || key.starts_with("env.wrappers");
}

// The second is how PyYAML writes one.
bool HasTupleTag(const YAML::Node& node) {
  return node.Tag() == "!tuple" || node.Tag() == "tag:yaml.org,2002:python/tuple";
}

// As in Python, (1) is no tuple. One that a comma has cut short lacks its closing bracket.
bool LooksLikeTuple(std::string_view text) {
  if (!text.starts_with('(')) return false;
  const bool is_cut = std::ranges::count(text, '(') > std::ranges::count(text, ')');
  return is_cut || text == "()" || (text.ends_with(')') && absl::StrContains(text, ','));
}

// Returns a tuple that is typed as in Python, such as (1, (2, 3)), as the YAML for one.
std::string TupleToYaml(std::string_view text) {
  std::string yaml;
  char quote = 0;
  for (const char letter : text) {
    if (quote == 0 && (letter == '(' || letter == ')')) {
      yaml += letter == '(' ? "!tuple [" : "]";
      continue;
    }
    if (letter == quote) {
      quote = 0;
    } else if (quote == 0 && (letter == '"' || letter == '\'')) {
      quote = letter;
    }
    yaml += letter;
  }
  return yaml;
}

class Reader {
 public:
  // For an override, `own_key` is the key that it assigns.
  Reader(Source source, Origins& origins, std::string_view own_key = "")
      : source_(std::move(source)), origins_(origins), own_key_(own_key) {}

  absl::Status ReadSection(const YAML::Node& node, const std::string& section, Message& message) {
    DW_ASSIGN_OR_RETURN(const auto items, ItemsOf(node, source_));
    for (const auto& [name, value] : items) {
      const std::string key = JoinKey(section, name.Scalar());
      origins_.Record(key, source_.Place(name.Mark()));
      const Field* field = message.GetDescriptor()->FindFieldByName(name.Scalar());
      if (field == nullptr && value.IsNull() &&
          std::ranges::all_of(name.Scalar(), absl::ascii_isdigit))
        return origins_.Blame(key,
                              "follows a comma; a decimal needs a point, and a count no separator");
      if (field == nullptr) return origins_.Blame(key, UnknownKey(message, section, name.Scalar()));
      DW_RETURN_IF_ERROR(RefuseSecondChoice(key, message, *field));
      DW_RETURN_IF_ERROR(ReadField(value, key, message, *field));
    }
    return absl::OkStatus();
  }

  absl::Status ReadField(const YAML::Node& node, const std::string& key, Message& message,
                         const Field& field) {
    const google::protobuf::Reflection& reflection = *message.GetReflection();
    if (node.IsNull()) {
      reflection.ClearField(&message, &field);
      // In a file, "dreamer_v3:" with nothing under it still chooses that agent.
      if (source_.has_lines && IsSection(field)) reflection.MutableMessage(&message, &field);
      return absl::OkStatus();
    }
    if (node.IsScalar() && field.message_type() == v1::AgentSpec::descriptor())
      return ChooseAgent(node.Scalar(), key, *reflection.MutableMessage(&message, &field));
    if (IsFreeFormList(field)) {
      auto& list = google::protobuf::DownCastMessage<google::protobuf::ListValue>(
          *reflection.MutableMessage(&message, &field));
      if (node.IsSequence()) return ReadFreeList(node, key, list);
      list.Clear();
      return ReadFreeValue(node, key, *list.add_values());
    }
    if (node.IsMap() && field.message_type() != nullptr) {
      Message& inner = *reflection.MutableMessage(&message, &field);
      if (IsSection(field)) return ReadSection(node, key, inner);
      return ReadFreeForm(node, key,
                          google::protobuf::DownCastMessage<google::protobuf::Struct>(inner));
    }
    if (node.IsSequence() && field.is_repeated() && node.size() > 0) {
      reflection.ClearField(&message, &field);
      for (const YAML::Node& element : node) {
        if (!SetScalar(message, field, element.Scalar())) return WrongType(element, key, field);
      }
      return absl::OkStatus();
    }
    if (node.IsScalar() && field.is_repeated() && field.cpp_type() == Field::CPPTYPE_STRING) {
      YAML::Node list;
      list.push_back(node.Scalar());
      return ReadField(list, key, message, field);
    }
    if (node.IsScalar() && !field.is_repeated() && SetScalar(message, field, node.Scalar())) {
      return absl::OkStatus();
    }
    return WrongType(node, key, field);
  }

 private:
  absl::Status ChooseAgent(const std::string& name, const std::string& key, Message& agent) const {
    const Field* chosen = agent.GetDescriptor()->FindFieldByName(name);
    if (chosen == nullptr)
      return origins_.Blame(key,
                            absl::StrCat(name, " is no agent; ", Suggest(name, KeysOf(agent))));
    agent.Clear();
    agent.GetReflection()->MutableMessage(&agent, chosen);
    return absl::OkStatus();
  }

  absl::Status WrongType(const YAML::Node& node, std::string_view key, const Field& field) const {
    const bool has_comma = node.IsScalar() && absl::StrContains(node.Scalar(), ',') &&
                           ParseNumber(absl::StrReplaceAll(node.Scalar(), {{",", ""}}));
    return origins_.Blame(
        key, absl::StrCat("must be ", DescribeType(field), ", not ", Describe(node),
                          has_comma ? "; write a decimal with a point, and no comma" : ""));
  }

  // Protobuf would drop the first member of a oneof without a word.
  absl::Status RefuseSecondChoice(std::string_view key, const Message& message,
                                  const Field& field) const {
    const google::protobuf::OneofDescriptor* oneof = field.real_containing_oneof();
    const Field* chosen = oneof == nullptr
                              ? nullptr
                              : message.GetReflection()->GetOneofFieldDescriptor(message, oneof);
    if (chosen == nullptr || chosen == &field) return absl::OkStatus();
    return origins_.Blame(key, absl::StrCat("is a second agent, beside ", chosen->name()));
  }

  absl::Status ReadFreeForm(const YAML::Node& node, const std::string& section,
                            google::protobuf::Struct& mapping) {
    DW_ASSIGN_OR_RETURN(const auto items, ItemsOf(node, source_));
    for (const auto& [name, value] : items) {
      const std::string key = JoinKey(section, name.Scalar());
      origins_.Record(key, source_.Place(name.Mark()));
      // YAML allows a key 1,024 characters, and a byte may be stored as six.
      if (!source_.is_stored && name.Scalar().size() > 160)
        return origins_.Blame(section, "has a key of more than 160 bytes");
      // In env.kwargs, null is Python's None, except in an override of just that key.
      if (value.IsNull() && (key == own_key_ || !IsArgument(key))) {
        mapping.mutable_fields()->erase(name.Scalar());
      } else {
        DW_RETURN_IF_ERROR(ReadFreeValue(value, key, (*mapping.mutable_fields())[name.Scalar()]));
      }
    }
    return absl::OkStatus();
  }

  absl::Status ReadFreeList(const YAML::Node& node, const std::string& key,
                            google::protobuf::ListValue& list) {
    list.Clear();
    for (const YAML::Node& element : node)
      DW_RETURN_IF_ERROR(ReadFreeValue(element, key, *list.add_values()));
    return absl::OkStatus();
  }

  // Within braces or brackets, YAML ends an unquoted value at its first comma.
  absl::Status ReadTypedTuple(const std::string& text, const std::string& key,
                              google::protobuf::Value& value) {
    const absl::StatusOr<YAML::Node> tuple = ParseYaml(TupleToYaml(text), source_);
    if (tuple.ok()) return ReadFreeValue(*tuple, key, value);
    return origins_.Blame(key, absl::StrCat("is ", Abridge(text, 80), ", which is no whole tuple; ",
                                            "write !tuple [1, 2], or quote it if it is text"));
  }

  absl::Status ReadFreeValue(const YAML::Node& node, const std::string& key,
                             google::protobuf::Value& value) {
    if (node.IsMap()) return ReadFreeForm(node, key, *value.mutable_struct_value());
    const bool quoted = node.Tag() == "!";
    if (node.IsSequence()) {
      const bool is_tuple = IsArgument(key) && HasTupleTag(node);
      return ReadFreeList(node, key, is_tuple ? MakeTuple(value) : *value.mutable_list_value());
    }
    if (!quoted && IsArgument(key) && LooksLikeTuple(node.Scalar()))
      return ReadTypedTuple(node.Scalar(), key, value);
    if (node.IsNull()) {
      value.set_null_value(google::protobuf::NULL_VALUE);
    } else if (quoted) {
      value.set_string_value(node.Scalar());
    } else {
      const bool is_typed =
          IsArgument(key) || key.ends_with(".read_only") || key.ends_with(".seconds");
      value = is_typed ? ParseArgument(node.Scalar()) : ParseVerbatim(node.Scalar());
      if (!IsArgument(key) && value.has_struct_value())
        value.set_number_value(ParseNumber(node.Scalar()).value());
    }
    return absl::OkStatus();
  }

  Source source_;
  Origins& origins_;
  std::string_view own_key_;
};

// Returns `tree` nested in one mapping for each part of the dotted `key`.
YAML::Node Nest(std::string_view key, YAML::Node tree) {
  const std::vector<std::string> names = absl::StrSplit(key, '.');
  for (auto name = names.rbegin(); name != names.rend(); ++name) {
    YAML::Node parent;
    parent[*name] = tree;
    tree.reset(parent);
  }
  return tree;
}

// Writes `value`, which is from the schema, to the keys at or below `field` that are unset.
void Fill(const YAML::Node& value, Message& message, const Field& field) {
  if (IsSection(field)) {
    Message& section = *message.GetReflection()->MutableMessage(&message, &field);
    for (const auto& item : value)
      Fill(item.second, section, *section.GetDescriptor()->FindFieldByName(item.first.Scalar()));
  } else if (!IsSet(message, field)) {
    Origins unused;
    ABSL_CHECK_OK(
        Reader({"the schema"}, unused).ReadField(value, std::string(field.name()), message, field));
  }
}

}  // namespace

absl::Status ApplyYaml(const std::string& text, const std::string& name, v1::ExperimentSpec& spec,
                       Origins& origins, bool is_stored) {
  const Source source{.name = name, .is_stored = is_stored};
  DW_ASSIGN_OR_RETURN(const YAML::Node root, ParseYaml(text, source));
  if (root.IsNull()) return InvalidArgument(name, " is empty; an experiment needs env and agent");
  if (!root.IsMap()) {
    return InvalidArgument(source.Place(root.Mark()),
                           ": an experiment is a mapping of keys to values");
  }
  return Reader(source, origins).ReadSection(root, "", spec);
}

absl::Status ApplyOverride(std::string_view assignment, v1::ExperimentSpec& spec,
                           Origins& origins) {
  const size_t equals = assignment.find('=');
  if (equals == std::string_view::npos || equals == 0 || equals + 1 == assignment.size()) {
    return InvalidArgument("\"", assignment,
                           "\" is not an override; write key=value, such as seed=1");
  }
  if (!utf8_range::IsStructurallyValid(assignment.substr(0, equals)))
    return InvalidArgument("the key of an override is not UTF-8");
  const std::string_view key = assignment.substr(0, equals);
  const Source source{absl::StrCat("override ", Abridge(assignment, 200)), /*has_lines=*/false};
  if (std::ranges::count(key, '.') >= kDeepest)
    return InvalidArgument(source.name, " is more than ", kDeepest, " levels deep");
  DW_ASSIGN_OR_RETURN(const YAML::Node tree,
                      ParseYaml(std::string(assignment.substr(equals + 1)), source));
  return Reader(source, origins, key).ReadSection(Nest(key, tree), "", spec);
}

void FillUnset(std::string_view assignment, v1::ExperimentSpec& spec) {
  const size_t equals = assignment.find('=');
  const YAML::Node tree =
      Nest(assignment.substr(0, equals), YAML::Load(std::string(assignment.substr(equals + 1))));
  const auto only = *tree.begin();
  Fill(only.second, spec, *v1::ExperimentSpec::descriptor()->FindFieldByName(only.first.Scalar()));
}

void ApplyDefaults(Message& message) {
  for (int i = 0; i < message.GetDescriptor()->field_count(); ++i) {
    const Field& field = *message.GetDescriptor()->field(i);
    if ((IsOptional(field) && !IsSet(message, field)) || SettingOf(field).overrides()) continue;
    if (SettingOf(field).has_default_() && (IsSection(field) || !IsSet(message, field)))
      Fill(YAML::Load(SettingOf(field).default_()), message, field);
    if (IsSection(field)) ApplyDefaults(*message.GetReflection()->MutableMessage(&message, &field));
  }
}

}  // namespace dreamweir::config
