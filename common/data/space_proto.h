// Converts Spaces to and from protobuf messages, JSON and text.
#pragma once

#include <absl/status/statusor.h>

#include <string>

#include "common/data/space.h"
#include "dreamweir/v1/spaces.pb.h"

namespace dreamweir {

v1::Spaces ToProto(const Spaces& spaces);
// Returns InvalidArgument, naming the part at fault, for spaces that no agent could work with.
absl::StatusOr<Spaces> FromProto(const v1::Spaces& message);

std::string SpacesToJson(const Spaces& spaces);
absl::StatusOr<Spaces> SpacesFromJson(std::string_view json);

// Returns InvalidArgument if the observations' names or types, or the actions' names, choices or
// bounds, differ.
absl::Status CheckSameSpaces(const Spaces& found, const Spaces& expected);

// Returns a line for each observation, action and note, under a heading.
std::string ExplainSpaces(const Spaces& spaces);

}  // namespace dreamweir
