#include "common/replay/table/table.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "common/base/text.h"
#include "common/base/waiting.h"
#include "common/replay/table/sample_builder.h"

namespace dreamweir::replay {
namespace {

using Kind = Selector::Kind;

// A response is sent once it has this much: its bytes are still in the reader's cache when it
// decodes them, and a reader that stalls holds little.
constexpr int64_t kResponseBytes = 512 << 10;
constexpr int kResponseSequences = 1024;
// Protocol Buffers carry no more than 2 GB.
constexpr double kLargestSequence = 1e9;

}  // namespace

absl::Status Table::KeepIn(const Journal::Options& place, const std::stop_token& stop) {
  DW_ASSIGN_OR_RETURN(auto journal,
                      Journal::Open(place, options_.capacity, is(Kind::kQueue), stop));
  const auto take_chunk = [&](v1::Chunk& chunk) -> absl::StatusOr<int64_t> {
    v1::AppendRequest request;
    request.add_chunks()->Swap(&chunk);
    DW_ASSIGN_OR_RETURN(const Schema schema, Schema::Of(request));
    const absl::MutexLock appending(append_mutex_);
    DW_RETURN_IF_ERROR(Admit(request, schema));
    DW_RETURN_IF_ERROR(Store(*request.mutable_chunks(0), /*reloading=*/true).status());
    const absl::MutexLock lock(mutex_);
    return ring_.next_serial() - 1;
  };
  const auto take_marks = [&](const Journal::Marks& marks) { return Mark(marks); };
  DW_ASSIGN_OR_RETURN(const SegmentLog::Damage damage, journal->Load(take_chunk, take_marks, stop));

  const absl::MutexLock lock(mutex_);
  if (ring_.rows() > 0) {
    spdlog::info("restored the newest {} of {} stored rows", WithCommas(ring_.rows()),
                 WithCommas(ring_.next_position()));
  }
  counts_.Clear();
  counts_.set_restored_rows(ring_.rows());
  counts_.set_damaged_places(damage.places);
  counts_.set_damaged_bytes(damage.bytes);
  last_fruitful_position_ = ring_.next_position();
  journal_ = std::move(journal);
  journal_->Release(ring_.oldest_serial());
  return absl::OkStatus();
}

absl::StatusOr<v1::AppendResponse> Table::Append(v1::AppendRequest request) {
  if (request.chunks().empty()) return v1::AppendResponse();
  DW_ASSIGN_OR_RETURN(const Schema schema, Schema::Of(request));
  Decompressor decompressor;
  int64_t bytes = 0;
  for (const v1::Chunk& chunk : request.chunks()) {
    DW_RETURN_IF_ERROR(CheckFrames(chunk, decompressor));
    bytes += Chunk::BytesFor(chunk);
  }
  if (bytes > options_.capacity) {
    return InvalidArgument("chunks of ", WithCommas(bytes), " bytes exceed the shard's ",
                           WithCommas(options_.capacity), "; raise replay.capacity");
  }
  const absl::MutexLock appending(append_mutex_);
  DW_RETURN_IF_ERROR(Admit(request, schema));
  v1::AppendResponse response;
  for (v1::Chunk& chunk : *request.mutable_chunks()) {
    DW_ASSIGN_OR_RETURN(const bool stored, Store(chunk, /*reloading=*/false));
    if (!stored) response.set_resent(response.resent() + 1);
  }
  return response;
}

absl::Status Table::Admit(const v1::AppendRequest& request, const Schema& schema) {
  const absl::MutexLock lock(mutex_);
  if (schema_.columns.empty()) schema_ = schema;
  DW_RETURN_IF_ERROR(schema.CheckSameAs(schema_));
  for (const v1::Chunk& chunk : request.chunks())
    DW_RETURN_IF_ERROR(ring_.HasSeen(chunk.first(), RowsOf(chunk)).status());
  return absl::OkStatus();
}

absl::StatusOr<bool> Table::Store(v1::Chunk& message, bool reloading) {
  absl::ReleasableMutexLock lock(mutex_);
  DW_ASSIGN_OR_RETURN(const bool seen, ring_.HasSeen(message.first(), RowsOf(message)));
  if (seen) return false;
  DW_RETURN_IF_ERROR(MakeRoom(Chunk::BytesFor(message), reloading));
  const int64_t serial = ring_.next_serial();
  const float highest_priority = highest_priority_;
  const Schema& schema = schema_;
  lock.Release();

  Chunk chunk(message, schema);
  if (is(Kind::kPrioritized) && message.priorities().empty())
    message.mutable_priorities()->Resize(static_cast<int>(chunk.starts()), highest_priority);
  if (journal_ != nullptr) DW_RETURN_IF_ERROR(journal_->Write(message, serial));

  const absl::MutexLock relock(mutex_);
  Chunk& pushed = ring_.Push(message.first(), std::move(chunk));
  selector_.Pushed(pushed, message.priorities());
  if (online_) online_->Pushed(pushed);
  for (const float priority : message.priorities())
    highest_priority_ = std::max(highest_priority_, priority);
  counts_.set_appended_rows(counts_.appended_rows() + RowsOf(message));
  return true;
}

absl::Status Table::MakeRoom(int64_t bytes, bool reloading) {
  while (!ring_.chunks().empty() && ring_.bytes() + bytes > options_.capacity) {
    if (is(Kind::kQueue) && !reloading && IsAwaited(ring_.chunks().front()))
      return absl::ResourceExhaustedError(
          "the queue is full; read from it, or raise replay.capacity");
    selector_.WillPop(ring_.chunks().front());
    ring_.PopOldest();
    if (journal_ != nullptr) journal_->Release(ring_.oldest_serial());
  }
  return absl::OkStatus();
}

bool Table::IsAwaited(const Chunk& oldest) const {
  if (!queue_window_) return true;
  const Window& window = *queue_window_;
  // Part of a batch lapses as a reservation does, or it could keep the rest from ever arriving.
  const bool has_lapsed = SteadyNow() - short_since_ >= options_.reservation_life;
  const int64_t end = oldest.end() + window.lead;
  for (const Chunk* at = &oldest; at != nullptr && at->begin() < end; at = at->next) {
    for (int64_t row = at->begin(); row < std::min(at->end(), end); ++row) {
      if (!window.FitsAt(*at->run, row)) continue;
      const double weight = at->weights[at->SlotOf(row)];
      if (weight == Selector::kWaiting && !has_lapsed) return true;
      if (weight == Selector::kReserved && SteadyNow() < at->reserved_until) return true;
    }
  }
  return false;
}

absl::StatusOr<Window> Table::Resolve(const v1::Window& asked, int count) {
  if (count < 0) return InvalidArgument("count cannot be ", count);
  if (asked.lead() < 0 || asked.length() < 1) {
    return InvalidArgument("a window needs a length of at least 1 and a lead of at least 0, not ",
                           asked.length(), " and ", asked.lead());
  }
  Window window{asked.lead(), asked.length(), schema_.state_interval};
  const int64_t rows = window.lead + window.length;
  if (static_cast<double>(rows) * static_cast<double>(BytesOf(schema_.columns)) > kLargestSequence)
    return InvalidArgument("a sequence of ", rows, " rows exceeds 1 GB");

  if (is(Kind::kQueue)) {
    window.stride = std::max<int64_t>(1, window.length - 1);
    if (window.stride % schema_.state_interval != 0) {
      return InvalidArgument("a queue's length must be 1 more than a multiple of state_interval (",
                             schema_.state_interval, "), not ", window.length);
    }
    if (queue_window_.value_or(window) != window) {
      return InvalidArgument("this queue is read with a length of ", queue_window_->length,
                             " and a lead of ", queue_window_->lead, ", and no other");
    }
    if (ring_.rows() > 0) queue_window_ = window;
  } else if (selector_.Mass(window) > 0) {
    last_fruitful_position_ = ring_.next_position();
  } else if (ring_.next_position() - last_fruitful_position_ > ring_.rows()) {
    return absl::FailedPreconditionError(absl::StrCat(
        "the shard is full, yet holds no sequence of ", rows, " rows",
        is(Kind::kPrioritized) ? " with a positive priority" : "", "; raise replay.capacity"));
  }
  return window;
}

absl::Status Table::Sample(const v1::SampleRequest& request,
                           absl::FunctionRef<bool(const v1::SampleResponse&)> send) {
  if (request.count() != 0 && !request.keys().empty())
    return InvalidArgument("give a count or keys, not both");
  for (int done = 0;;) {
    DW_ASSIGN_OR_RETURN(v1::SampleResponse response, NextResponse(request, done));
    if (is(Kind::kQueue) && journal_ != nullptr && !response.keys().empty()) {
      Journal::Marks consumed;
      *consumed.mutable_keys() = response.keys();
      DW_RETURN_IF_ERROR(journal_->Write(consumed));
    }
    if (!request.keep_compressed()) DW_RETURN_IF_ERROR(Decompress(response));
    done += response.keys_size();
    if (!send(response) || response.keys().empty() || done == request.count() + request.keys_size())
      return absl::OkStatus();
  }
}

absl::StatusOr<v1::SampleResponse> Table::NextResponse(const v1::SampleRequest& request, int done) {
  const absl::MutexLock lock(mutex_);
  DW_ASSIGN_OR_RETURN(const Window window, Resolve(request.window(), request.count()));
  DW_RETURN_IF_ERROR(done == 0 ? schema_.CheckAreStarts(request.keys()) : absl::OkStatus());
  const bool is_short =
      is(Kind::kQueue) && request.all_or_none() && selector_.Mass(window) < request.count() - done;
  short_since_ = is_short ? std::min(short_since_, SteadyNow()) : absl::InfiniteFuture();
  const int wanted =
      is_short ? 0 : std::min(request.count() + request.keys_size() - done, kResponseSequences);
  const bool online = request.online() && !is(Kind::kQueue) && !is(Kind::kPrioritized);
  if (online && (!online_ || online_->window() != window)) online_.emplace(window);
  SampleBuilder builder(schema_, window);
  std::vector<double> probabilities;
  while (builder.count() < wanted && builder.bytes(request.keep_compressed()) < kResponseBytes) {
    Start start{};
    if (!request.keys().empty()) {
      DW_ASSIGN_OR_RETURN(start, Locate(request.keys(done + builder.count()), window));
    } else if (selector_.Mass(window) == 0) {
      break;
    } else if (is(Kind::kQueue)) {
      start = selector_.Choose(window, 0).start;
    } else if (const std::optional<Start> fresh = online ? online_->Pop(ring_) : std::nullopt) {
      start = *fresh;
      probabilities.push_back(1);
    } else {
      const auto choice = selector_.Choose(window, std::uniform_real_distribution()(random_));
      start = choice.start;
      probabilities.push_back(choice.probability);
    }
    if (is(Kind::kQueue)) selector_.SetWeight(start, Selector::kConsumed);
    builder.Add(start);
  }
  counts_.set_sampled_rows(counts_.sampled_rows() +
                           builder.count() * (window.lead + window.length));
  v1::SampleResponse response = std::move(builder).Finish();
  response.set_mass(selector_.Mass(window));
  response.mutable_probabilities()->Assign(probabilities.begin(), probabilities.end());
  return response;
}

absl::StatusOr<Start> Table::Locate(const v1::RowKey& key, const Window& window) const {
  Chunk* const chunk = ring_.Find(key);
  if (chunk != nullptr && window.FitsAt(*chunk->run, key.row()) &&
      (!is(Kind::kQueue) || chunk->weights[chunk->SlotOf(key.row())] != Selector::kConsumed)) {
    return Start{chunk, key.row()};
  }
  return absl::OutOfRangeError(absl::StrCat("the table holds no sequence that starts at row ",
                                            key.row(), " of stream ", key.stream()));
}

absl::StatusOr<v1::ReserveResponse> Table::Reserve(const v1::ReserveRequest& request) {
  if (!is(Kind::kQueue)) return InvalidArgument("only a queue's sequences can be reserved");
  const absl::MutexLock lock(mutex_);
  DW_ASSIGN_OR_RETURN(const Window window, Resolve(request.window(), request.count()));
  v1::ReserveResponse response;
  while (response.keys_size() < request.count() && selector_.Mass(window) > 0) {
    const Start start = selector_.Choose(window, 0).start;
    selector_.SetWeight(start, Selector::kReserved);
    start.chunk->reserved_until = SteadyNow() + options_.reservation_life;
    *response.add_keys() = start.key();
  }
  response.set_waiting(static_cast<int64_t>(selector_.Mass(window)));
  return response;
}

absl::Status Table::UpdatePriorities(const v1::UpdatePrioritiesRequest& request) {
  if (!is(Kind::kPrioritized)) {
    return InvalidArgument("the table has no priorities: its selector is ",
                           Selector::NameOf(options_.selector.kind));
  }
  DW_RETURN_IF_ERROR(Mark(request));
  return journal_ == nullptr ? absl::OkStatus() : journal_->Write(request);
}

absl::Status Table::Mark(const Journal::Marks& marks) {
  if (!is(Kind::kPrioritized) && !is(Kind::kQueue)) return absl::OkStatus();
  if (!is(Kind::kQueue)) DW_RETURN_IF_ERROR(CheckPriorities(marks.priorities(), marks.keys_size()));
  const absl::MutexLock lock(mutex_);
  DW_RETURN_IF_ERROR(schema_.CheckAreStarts(marks.keys()));
  for (int i = 0; i < marks.keys_size(); ++i) {
    const Start start{ring_.Find(marks.keys(i)), marks.keys(i).row()};
    if (start.chunk == nullptr) continue;
    if (is(Kind::kQueue)) {
      selector_.SetWeight(start, Selector::kConsumed);
    } else {
      selector_.SetWeight(start, selector_.WeightFor(marks.priorities(i)));
      highest_priority_ = std::max(highest_priority_, marks.priorities(i));
    }
  }
  return absl::OkStatus();
}

absl::Status Table::UpdateStates(const v1::UpdateStatesRequest& request) {
  const absl::MutexLock lock(mutex_);
  if (schema_.columns.empty()) return absl::OkStatus();  // All rows are gone.
  DW_ASSIGN_OR_RETURN(const int64_t starts, schema_.CheckStates(request));
  std::vector<std::pair<const char*, int64_t>> sources;
  sources.reserve(schema_.states.size());
  for (const auto& [name, type] : schema_.states)
    sources.emplace_back(request.states().at(name).data().data(), type.bytes());

  for (int64_t index = 0; v1::RowKey key : request.keys()) {
    const int64_t first = key.row();
    Chunk* chunk = ring_.FindFrom(key);
    for (int64_t i = 0; i < starts; ++i, ++index) {
      const int64_t row = first + i * schema_.state_interval;
      key.set_row(row);
      if (chunk != nullptr && chunk->end() <= row) chunk = ring_.FindFrom(key);
      if (chunk == nullptr || chunk->begin() > row) continue;
      char* target = chunk->StatesOf(row).data();
      for (const auto& [source, size] : sources)
        target = std::copy_n(source + index * size, size, target);
    }
  }
  return absl::OkStatus();
}

v1::DescribeResponse Table::Describe() const {
  const absl::MutexLock lock(mutex_);
  v1::DescribeResponse description = counts_;
  description.set_selector(Selector::NameOf(options_.selector.kind));
  description.set_capacity_bytes(options_.capacity);
  description.set_used_bytes(ring_.bytes());
  description.set_rows(ring_.rows());
  description.set_state_interval(schema_.state_interval);
  for (const auto& [name, type] : schema_.columns)
    SetType(type, (*description.mutable_columns())[name]);
  for (const auto& [name, type] : schema_.states)
    SetType(type, (*description.mutable_states())[name]);
  return description;
}

}  // namespace dreamweir::replay
