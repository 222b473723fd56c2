#include "common/clients/replay_sampler.h"

#include <algorithm>

#include "common/data/array_proto.h"

namespace dreamweir::clients {

bool ReplaySampler::HasMass() const { return std::ranges::max(masses_) > 0; }

absl::StatusOr<std::vector<v1::SampleResponse>> ReplaySampler::Ask(const std::vector<int>& shares,
                                                                   int length,
                                                                   const std::stop_token& stop) {
  std::vector<v1::SampleResponse> responses(shards_.size());
  for (size_t shard = 0; shard < shards_.size(); ++shard) {
    v1::SampleRequest request;
    request.set_table(table_);
    request.set_count(shares[shard]);
    request.set_length(length);
    DW_ASSIGN_OR_RETURN(responses[shard],
                        shards_[shard].Call(&v1::ReplayService::Stub::Sample, request, stop));
    masses_[shard] = responses[shard].mass();
  }
  return responses;
}

absl::StatusOr<std::optional<ReplaySampler::Sequences>> ReplaySampler::Draw(
    int count, int length, const std::stop_token& stop) {
  std::vector<int> shares(shards_.size());
  if (!HasMass()) DW_RETURN_IF_ERROR(Ask(shares, length, stop).status());
  if (!HasMass()) return std::nullopt;

  std::discrete_distribution<size_t> choose(masses_.begin(), masses_.end());
  for (int i = 0; i < count; ++i) ++shares[choose(random_)];
  DW_ASSIGN_OR_RETURN(std::vector<v1::SampleResponse> responses, Ask(shares, length, stop));

  Sequences sequences{.keys = Keys(shards_.size())};
  std::vector<Arrays> columns;
  std::vector<Arrays> states;
  for (size_t shard = 0; shard < shards_.size(); ++shard) {
    v1::SampleResponse& response = responses[shard];
    if (response.keys_size() != shares[shard]) return std::nullopt;  // It lost what it had.
    if (shares[shard] == 0) continue;
    sequences.keys[shard].Swap(response.mutable_keys());
    DW_ASSIGN_OR_RETURN(columns.emplace_back(), MoveFromProto(*response.mutable_columns()));
    DW_ASSIGN_OR_RETURN(states.emplace_back(), MoveFromProto(*response.mutable_states()));
  }
  DW_ASSIGN_OR_RETURN(sequences.columns, Concatenate(std::move(columns)));
  DW_ASSIGN_OR_RETURN(sequences.states, Concatenate(std::move(states)));
  return sequences;
}

absl::Status ReplaySampler::UpdateStates(const Keys& keys, int64_t offset, const Arrays& states,
                                         const std::stop_token& stop) const {
  int64_t first = 0;
  for (size_t shard = 0; shard < shards_.size(); ++shard) {
    if (keys[shard].empty()) continue;
    v1::UpdateStatesRequest request;
    request.set_table(table_);
    *request.mutable_keys() = keys[shard];
    for (v1::RowKey& key : *request.mutable_keys()) key.set_row(key.row() + offset);
    MoveToProto(SliceRows(states, first, request.keys_size()), *request.mutable_states());
    first += request.keys_size();
    DW_RETURN_IF_ERROR(
        shards_[shard].Call(&v1::ReplayService::Stub::UpdateStates, request, stop).status());
  }
  return absl::OkStatus();
}

}  // namespace dreamweir::clients
