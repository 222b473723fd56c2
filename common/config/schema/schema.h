// ExperimentSpec, seen as a tree of sections and keys.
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

// Holds whatever keys the user writes, as env.kwargs does.
bool IsFreeForm(const Field& field);
// Holds keys of the schema.
bool IsSection(const Field& field);

// A section that exists only where it is written: one of a choice, or one that is absent by
// default.
bool IsOptional(const Field& field);

bool IsSet(const Message& message, const Field& field);

// "replay" and "shards" give "replay.shards".
std::string JoinKey(std::string_view section, std::string_view name);

// One key of one experiment.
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

// Where keys were written, so that an error can point there.
class Origins {
 public:
  void Record(const std::string& key, std::string place) { places_[key] = std::move(place); }

  // InvalidArgument: "cartpole.yaml:6: KEY COMPLAINT".
  absl::Status Blame(std::string_view key, std::string_view complaint) const;
  // Puts the place of the key that `error` begins with before it.
  absl::Status Locate(const absl::Status& error) const;

 private:
  std::map<std::string, std::string, std::less<>> places_;
};

}  // namespace dreamweir::config
