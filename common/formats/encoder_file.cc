#include "common/formats/encoder_file.h"

#include <absl/strings/str_join.h>
#include <google/protobuf/util/message_differencer.h>

#include <set>

#include "common/base/status.h"
#include "common/base/text.h"
#include "common/data/array_proto.h"
#include "common/formats/encoder_graph.h"
#include "common/formats/weights.h"

namespace dreamweir {

Array GraphAsArray(const google::protobuf::MessageLite& graph) {
  std::string bytes = graph.SerializeAsString();
  const ArrayType type{DType::kUint8, {std::ssize(bytes)}};
  return Array::FromBytes(type, std::move(bytes)).value();
}

absl::StatusOr<SharedEncoder> FindEncoderGraph(const Arrays& arrays) {
  const auto found = arrays.find(kEncoderGraph);
  if (found == arrays.end()) return nullptr;
  auto encoder = std::make_shared<UserEncoder>();
  if (!encoder->graph.ParseFromString(found->second.bytes()))
    return absl::DataLossError("the encoder's graph is damaged");
  DW_RETURN_IF_ERROR(Annotate(CheckEncoderGraph(encoder->graph), "the encoder is refused"));
  return encoder;
}

absl::StatusOr<UserEncoder> EncoderFromArrays(Arrays arrays) {
  DW_ASSIGN_OR_RETURN(const SharedEncoder found, FindEncoderGraph(arrays));
  if (found == nullptr) return absl::DataLossError("it has no encoder's graph");
  UserEncoder encoder{found->graph};
  for (const v1::EncoderWeight& weight : encoder.graph.weights()) {
    auto array = arrays.extract(weight.name());
    if (array.empty() || array.mapped().type() != DeclaredTypeOf(weight.type()))
      return absl::DataLossError(absl::StrCat("the encoder lacks its weight ", weight.name()));
    encoder.weights.insert(std::move(array));
  }
  return encoder;
}

std::string EncodeEncoder(const UserEncoder& encoder) {
  Weights file{.arrays = encoder.weights};
  file.arrays[kEncoderGraph] = GraphAsArray(encoder.graph);
  return EncodeWeights(file);
}

absl::StatusOr<SharedEncoder> DecodeEncoder(std::string_view bytes) {
  DW_ASSIGN_OR_RETURN(Weights file, DecodeWeights(bytes));
  DW_ASSIGN_OR_RETURN(UserEncoder encoder, EncoderFromArrays(std::move(file.arrays)));
  return std::make_shared<UserEncoder>(std::move(encoder));
}

absl::Status CheckEncoderFits(const v1::EncoderGraph& graph, const Spaces& spaces) {
  std::set<std::string> read;
  std::set<std::string> shown;
  for (const v1::EncoderInput& input : graph.inputs())
    read.insert(absl::StrCat(input.name(), " ", DeclaredTypeOf(input.example()).ToString()));
  for (const auto& [name, type] : spaces.observations)
    shown.insert(absl::StrCat(name, " ", type.ToString()));
  if (read == shown) return absl::OkStatus();
  return InvalidArgument("the encoder was made for ", absl::StrJoin(read, ", "),
                         ", but the environment has ", absl::StrJoin(shown, ", "));
}

bool ComputesTheSame(UserEncoder one, UserEncoder other) {
  for (v1::EncoderGraph* graph : {&one.graph, &other.graph}) {
    for (v1::EncoderInput& input : *graph->mutable_inputs()) input.mutable_example()->clear_data();
  }
  const auto is_alike = [&](const v1::EncoderWeight& weight) {
    return weight.trainable() ||
           one.weights.at(weight.name()).bytes() == other.weights.at(weight.name()).bytes();
  };
  return google::protobuf::util::MessageDifferencer::Equals(one.graph, other.graph) &&
         std::ranges::all_of(one.graph.weights(), is_alike);
}

std::string DescribeEncoder(const v1::EncoderGraph& graph) {
  int64_t trained = 0;
  int64_t frozen = 0;
  for (const v1::EncoderWeight& weight : graph.weights())
    (weight.trainable() ? trained : frozen) += DeclaredTypeOf(weight.type()).elements();
  std::set<std::string> losses;
  for (const auto& [name, value] : graph.losses()) losses.insert(name);
  return absl::StrCat("Your encoder gives ", WithCommas(graph.feature_count()), " features, from ",
                      WithCommas(trained), " trained and ", WithCommas(frozen), " frozen weights",
                      losses.empty() ? "" : "; its losses: ", absl::StrJoin(losses, ", "));
}

}  // namespace dreamweir
