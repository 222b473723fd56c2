// Presents ExperimentSpec as a tree of sections and keys.
#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/status.h>

#include <map>
#include <string>
#include <string_view>

#include "dreamweir/v1/experiment.pb.h"

namespace dreamweir::config {

using Field = google::protobuf::FieldDescriptor;
using Message = google::protobuf::Message;

const v1::Setting& SettingOf(const Field& field);

// Returns whether `field` is a mapping that takes any keys, as env.kwargs does.
bool IsFreeForm(const Field& field);
// Returns whether such a field is a list, as env.wrappers is, and not a mapping.
bool IsFreeFormList(const Field& field);
// Returns whether `field` is a message whose keys the schema defines.
bool IsSection(const Field& field);

// Returns whether `field` is a section that exists only if the user writes it: an alternative of a
// oneof, or one that is absent by default.
bool IsOptional(const Field& field);

bool IsSet(const Message& message, const Field& field);

// Returns the dotted key: "replay" and "shards" give "replay.shards".
std::string JoinKey(std::string_view section, std::string_view name);

// Refers to one key of an experiment, which must outlive it.
struct Entry {
  std::string key;
  const Message& message;
  const Field& field;
  bool resumable;
};

// Visits the keys of `spec`, set or not, in the schema's order, until `visit` fails. Optional
// sections that it lacks are passed over.
absl::Status ForEachEntry(const v1::ExperimentSpec& spec,
                          absl::FunctionRef<absl::Status(const Entry&)> visit);

// Remembers where each key was written, so that an error can point there.
class Origins {
 public:
  void Record(const std::string& key, std::string place) { places_[key] = std::move(place); }

  // Returns an InvalidArgument error of the form "cartpole.yaml:6: KEY COMPLAINT".
  absl::Status Blame(std::string_view key, std::string_view complaint) const;
  // Prefixes `error` with the place of the key that its message begins with, if that is known.
  absl::Status Locate(const absl::Status& error) const;

 private:
  std::map<std::string, std::string, std::less<>> places_;
};

}  // namespace dreamweir::config
