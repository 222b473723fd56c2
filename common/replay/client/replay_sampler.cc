#include "common/replay/client/replay_sampler.h"

#include <algorithm>
#include <future>
#include <numeric>

#include "common/data/array_proto.h"
#include "common/data/space.h"
#include "common/replay/columns.h"

namespace dreamweir::replay {
namespace {

// SamplePairs() gives up after this many consecutive draws that hold only episodes' last rows.
constexpr int kMostBarrenDraws = 32;

int SizeOf(const v1::SampleRequest& request) { return request.count() + request.keys_size(); }

absl::Status WriteBack(const rpc::Peer<v1::ReplayService>& shard, auto method, const auto& request,
                       const std::stop_token& stop) {
  if (!shard.link().supervised()) return shard.Call(method, request, stop).status();
  const absl::Status status = shard.CallOnce(method, request, stop).status();
  return absl::IsUnavailable(status) ? absl::OkStatus() : status;
}

// Puts the responses of several shards into one batch, each thread into places of its own.
class Assembly {
 public:
  Assembly(ReplaySampler::Sequences& batch, int count) : batch_(batch), count_(count) {}

  absl::Status Place(const v1::SampleResponse& response, int slot, Decompressor& decompressor) {
    if (response.keys().empty()) return absl::OkStatus();
    DW_RETURN_IF_ERROR(Prepare(response));
    const auto place = [&](Array& array) {
      const std::span<char> first = array.row<char>(slot);
      return std::span(first.data(), first.size() * response.keys_size());
    };
    for (auto& [name, array] : batch_.columns) {
      DW_RETURN_IF_ERROR(
          Annotate(decompressor.Decode(response.columns().at(name), place(array)), name));
    }
    for (auto& [name, array] : batch_.states)
      std::ranges::copy(response.states().at(name).data(), place(array).begin());
    if (response.probabilities_size() == response.keys_size())
      std::ranges::copy(response.probabilities(), batch_.probabilities.begin() + slot);
    return absl::OkStatus();
  }

 private:
  // The first response shapes the batch.
  absl::Status Prepare(const v1::SampleResponse& response) {
    const absl::MutexLock lock(mutex_);
    DW_RETURN_IF_ERROR(Fit(response.columns(), response.keys_size(), batch_.columns));
    DW_RETURN_IF_ERROR(Fit(response.states(), response.keys_size(), batch_.states));
    shaped_ = true;
    return absl::OkStatus();
  }

  template <typename Messages>
  absl::Status Fit(const Messages& messages, int sequences, Arrays& arrays) const {
    if (!shaped_)
      std::erase_if(arrays, [&](const auto& one) { return !messages.contains(one.first); });
    for (const auto& [name, message] : messages) {
      DW_ASSIGN_OR_RETURN(const ArrayType type, Annotate(TypeOf(message), name));
      if (type.shape.empty() || type.shape[0] != sequences)
        return absl::InternalError(absl::StrCat(name, " does not have ", sequences, " sequences"));
      const ArrayType whole = type.Row().Times(count_);
      if (const auto found = arrays.find(name);
          found != arrays.end() && found->second.type() == whole)
        continue;
      if (shaped_) return absl::FailedPreconditionError("the shards differ in " + name);
      arrays[name] = Array(whole);
    }
    if (arrays.size() == messages.size()) return absl::OkStatus();
    return absl::FailedPreconditionError("the shards differ in their columns or states");
  }

  ReplaySampler::Sequences& batch_;
  const int count_;
  absl::Mutex mutex_;
  bool shaped_ = false;
};

}  // namespace

Arrays ReplaySampler::Sequences::Stream(int64_t index) const {
  Arrays stream;
  for (const auto& [name, column] : columns) {
    Array& own = stream[name] = Array(column.type().Row());
    std::ranges::copy(column.row<char>(index), own.values<char>().begin());
  }
  return stream;
}

ReplaySampler::ReplaySampler(Shards shards, std::string table, const v1::Window& window,
                             uint64_t seed)
    : shards_(std::move(shards)),
      masses_(shards_.size()),
      failing_since_(shards_.size(), absl::InfiniteFuture()),
      random_(seed) {
  request_.set_table(std::move(table));
  *request_.mutable_window() = window;
  request_.set_keep_compressed(true);
}

absl::StatusOr<bool> ReplaySampler::Ask(std::vector<v1::SampleRequest> requests,
                                        Sequences& sequences, const std::stop_token& stop) {
  std::vector<int> slots = {0};
  for (const v1::SampleRequest& request : requests) slots.push_back(slots.back() + SizeOf(request));
  sequences.keys.resize(shards_.size());
  sequences.probabilities.assign(slots.back(), 1);
  Assembly assembly(sequences, slots.back());

  const auto ask = [&](size_t shard) {
    auto& keys = sequences.keys[shard];
    Decompressor decompressor;
    const auto consume = [&](const v1::SampleResponse& response) {
      const int slot = slots[shard] + keys.size();
      keys.MergeFrom(response.keys());
      masses_[shard] = response.mass();
      if (keys.size() > SizeOf(requests[shard]))
        return absl::InternalError("a shard sent too much");
      return assembly.Place(response, slot, decompressor);
    };
    const auto& peer = shards_[shard];
    const auto read = [&] {
      keys.Clear();
      return peer.ReadOnce(&v1::ReplayService::Stub::Sample, requests[shard], stop, consume);
    };
    if (!peer.link().supervised()) return peer.Persist(stop, read);
    absl::Status status = read();
    if (status.ok()) failing_since_[shard] = absl::InfiniteFuture();
    if (!peer.link().MayRecover(status, failing_since_[shard])) return status;
    keys.Clear();
    masses_[shard] = 0;
    return absl::OkStatus();
  };
  std::vector<std::future<absl::Status>> others;
  for (size_t shard = 1; shard < shards_.size(); ++shard)
    others.push_back(std::async(std::launch::async, ask, shard));
  absl::Status status = ask(0);
  for (auto& other : others) status.Update(other.get());
  if (absl::IsOutOfRange(status)) return false;
  DW_RETURN_IF_ERROR(status);
  // A shard that sent fewer sequences than were requested has lost its rows.
  return std::ranges::equal(sequences.keys, requests, {}, std::ranges::ssize, SizeOf);
}

absl::StatusOr<bool> ReplaySampler::Sample(int count, Sequences& sequences,
                                           const std::stop_token& stop) {
  // A shard that has just been lost spoils one draw, and has no share in the next.
  for (size_t spoilt = 1;; ++spoilt) {
    DW_ASSIGN_OR_RETURN(const bool whole, SampleOnce(count, sequences, stop));
    if (whole || spoilt == shards_.size() || std::ranges::max(masses_) == 0) return whole;
  }
}

absl::StatusOr<bool> ReplaySampler::SampleOnce(int count, Sequences& sequences,
                                               const std::stop_token& stop) {
  std::vector<v1::SampleRequest> requests(shards_.size(), request_);
  if (std::ranges::max(masses_) == 0) DW_RETURN_IF_ERROR(Ask(requests, sequences, stop).status());
  if (std::ranges::max(masses_) == 0) return false;

  std::discrete_distribution<size_t> choose(masses_.begin(), masses_.end());
  for (int i = 0; i < count; ++i) {
    v1::SampleRequest& request = requests[choose(random_)];
    request.set_count(request.count() + 1);
  }
  DW_ASSIGN_OR_RETURN(const bool whole, Ask(std::move(requests), sequences, stop));
  // The masses have moved on, but these are the chances with which the shards were chosen.
  const std::vector<double> shares = choose.probabilities();
  auto probability = sequences.probabilities.begin();
  for (size_t shard = 0; shard < shards_.size(); ++shard) {
    for (int i = 0; i < sequences.keys[shard].size(); ++i) *probability++ *= shares[shard];
  }
  return whole;
}

absl::StatusOr<bool> ReplaySampler::Read(const Keys& keys, Sequences& sequences,
                                         const std::stop_token& stop) {
  std::vector<v1::SampleRequest> requests(shards_.size(), request_);
  for (size_t shard = 0; shard < shards_.size(); ++shard)
    *requests[shard].mutable_keys() = keys.at(shard);
  return Ask(std::move(requests), sequences, stop);
}

absl::StatusOr<std::optional<int64_t>> ReplaySampler::Dequeue(int count, Sequences& sequences,
                                                              const std::stop_token& stop) {
  if (shards_.size() != 1) return InvalidArgument("a queue on several shards needs Reserve");
  v1::SampleRequest request = request_;
  request.set_count(count);
  request.set_all_or_none(true);
  DW_ASSIGN_OR_RETURN(const bool whole, Ask({std::move(request)}, sequences, stop));
  return whole ? std::optional(static_cast<int64_t>(masses_[0])) : std::nullopt;
}

absl::StatusOr<std::optional<Arrays>> ReplaySampler::SamplePairs(int count,
                                                                 const std::stop_token& stop) {
  if (request_.window().lead() != 0 || request_.window().length() != 1)
    return InvalidArgument("pairs need a window of one row");
  Arrays pairs;
  Sequences rows;
  for (int filled = 0, barren = 0; filled < count; ++barren) {
    DW_ASSIGN_OR_RETURN(const bool drawn, Sample(count - filled, rows, stop));
    if (!drawn || barren == kMostBarrenDraws) return std::nullopt;
    if (!rows.columns.contains(column::kIsLast)) return InvalidArgument("pairs need is_last");
    const Array& is_last = rows.columns.at(column::kIsLast);
    for (int64_t i = 0; i < is_last.rows(); ++i) {
      if (is_last.row<uint8_t>(i)[0] != 0) continue;
      for (const auto& [name, column] : rows.columns) {
        Array& target =
            pairs.try_emplace(name, column.type().Row().Row().Times(count)).first->second;
        std::ranges::copy(column.row<char>(i), target.row<char>(filled).begin());
      }
      ++filled;
      barren = 0;
    }
  }
  return pairs;
}

absl::Status ReplaySampler::UpdatePriorities(const Keys& keys, std::span<const float> priorities,
                                             const std::stop_token& stop) const {
  for (size_t shard = 0; shard < shards_.size(); ++shard) {
    if (keys[shard].empty()) continue;
    v1::UpdatePrioritiesRequest request;
    request.set_table(request_.table());
    *request.mutable_keys() = keys[shard];
    request.mutable_priorities()->Assign(priorities.begin(),
                                         priorities.begin() + request.keys_size());
    priorities = priorities.subspan(request.keys_size());
    DW_RETURN_IF_ERROR(
        WriteBack(shards_[shard], &v1::ReplayService::Stub::UpdatePriorities, request, stop));
  }
  return absl::OkStatus();
}

absl::Status ReplaySampler::UpdateStates(const Keys& keys, int64_t offset, const Arrays& states,
                                         const std::stop_token& stop) const {
  int64_t first = 0;
  for (size_t shard = 0; shard < shards_.size(); ++shard) {
    if (keys[shard].empty()) continue;
    v1::UpdateStatesRequest request;
    request.set_table(request_.table());
    *request.mutable_keys() = keys[shard];
    for (v1::RowKey& key : *request.mutable_keys()) key.set_row(key.row() + offset);
    MoveToProto(SliceRows(states, first, request.keys_size()), *request.mutable_states());
    first += request.keys_size();
    DW_RETURN_IF_ERROR(
        WriteBack(shards_[shard], &v1::ReplayService::Stub::UpdateStates, request, stop));
  }
  return absl::OkStatus();
}

}  // namespace dreamweir::replay
