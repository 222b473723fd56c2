// Stores a user's encoder as safetensors: in a run's encoder.safetensors, and within an export.
#pragma once

#include <absl/status/statusor.h>

#include <memory>
#include <string>
#include <string_view>

#include "common/data/user_encoder.h"

namespace dreamweir {

using SharedEncoder = std::shared_ptr<const UserEncoder>;

// This array of bytes is the serialized graph.
inline constexpr char kEncoderGraph[] = "graphs/encoder";
inline constexpr int64_t kLargestEncoder = int64_t{1} << 30;

Array GraphAsArray(const google::protobuf::MessageLite& graph);

// Returns the checked graph that `arrays` have as kEncoderGraph, without weights, or null.
absl::StatusOr<SharedEncoder> FindEncoderGraph(const Arrays& arrays);
// Takes the graph and all of its weights from `arrays`.
absl::StatusOr<UserEncoder> EncoderFromArrays(Arrays arrays);

std::string EncodeEncoder(const UserEncoder& encoder);
absl::StatusOr<SharedEncoder> DecodeEncoder(std::string_view bytes);

// Returns InvalidArgument unless the graph was exported for these observations.
absl::Status CheckEncoderFits(const v1::EncoderGraph& graph, const Spaces& spaces);

// Returns whether two encoders differ at most in the weights that are trained.
bool ComputesTheSame(UserEncoder one, UserEncoder other);

// Returns a sentence on the encoder's size, for the user.
std::string DescribeEncoder(const v1::EncoderGraph& graph);

}  // namespace dreamweir
