#include "tests/support/replay.h"

namespace dreamweir::test {

v1::RowKey Key::message() const {
  v1::RowKey key;
  key.set_stream(stream);
  key.set_incarnation(incarnation);
  key.set_row(row);
  return key;
}

v1::Chunk MakeChunk(Key first, int64_t rows, const ChunkStyle& style) {
  std::vector<int64_t> codes;
  std::vector<int64_t> states;
  Array images({DType::kUint8, {rows, style.image_bytes}});
  for (int64_t i = 0; i < rows; ++i) {
    codes.push_back((first + i).code());
    std::ranges::fill(images.row<uint8_t>(i), static_cast<uint8_t>(codes.back()));
    if ((first.row + i) % style.state_interval == 0) states.push_back(-codes.back());
  }
  v1::Chunk chunk;
  *chunk.mutable_first() = first.message();
  chunk.set_state_interval(style.state_interval);
  (*chunk.mutable_columns())["code"] = replay::PlainColumn(Numbers(codes));
  (*chunk.mutable_columns())["image"] = style.compressed
                                            ? replay::Compressor().Compress(std::move(images))
                                            : replay::PlainColumn(std::move(images));
  MoveToProto({{"state", Numbers(states)}}, *chunk.mutable_states());
  chunk.mutable_priorities()->Assign(style.priorities.begin(), style.priorities.end());
  return chunk;
}

v1::AppendRequest AppendOf(std::vector<v1::Chunk> chunks) {
  v1::AppendRequest request;
  for (v1::Chunk& chunk : chunks) *request.add_chunks() = std::move(chunk);
  return request;
}

v1::SampleRequest SampleOf(int count, int length, int lead) {
  v1::SampleRequest request;
  request.set_count(count);
  *request.mutable_window() = MakeWindow(lead, length);
  return request;
}

v1::UpdatePrioritiesRequest PrioritiesOf(const std::map<Key, float>& priorities) {
  v1::UpdatePrioritiesRequest request;
  for (const auto& [key, priority] : priorities) {
    *request.add_keys() = key.message();
    request.add_priorities(priority);
  }
  return request;
}

v1::UpdateStatesRequest StatesOf(Key first, const std::vector<int64_t>& states) {
  v1::UpdateStatesRequest request;
  *request.add_keys() = first.message();
  Array array({DType::kInt64, {1, std::ssize(states)}});
  std::ranges::copy(states, array.values<int64_t>().begin());
  MoveToProto({{"state", array}}, *request.mutable_states());
  return request;
}

void Unpack(const v1::SampleResponse& response, const v1::Window& window,
            std::vector<SampledSequence>& drawn) {
  if (response.keys().empty()) return;
  Arrays columns;
  for (const auto& [name, column] : response.columns()) {
    Array& array = columns[name] = Array(Must(replay::TypeOf(column)));
    Must(replay::Decompressor().Decode(column, array.values<char>()));
  }
  const v1::Array& state = response.states().at("state");
  const Array states = Must(Array::FromBytes(Must(replay::TypeOf(state)), state.data()));
  const int64_t rows = window.lead() + window.length();
  for (int i = 0; i < response.keys_size(); ++i) {
    const Key key = Key::Of(response.keys(i));
    const auto codes = columns.at("code").row<int64_t>(i);
    const auto images = columns.at("image").row<uint8_t>(i);
    bool sound = std::ssize(codes) == rows;
    for (int64_t t = 0; sound && t < rows; ++t) {
      const size_t width = images.size() / rows;
      sound = codes[t] == (key + (t - window.lead())).code() &&
              std::ranges::count(images.subspan(t * width, width),
                                 static_cast<uint8_t>(codes[t])) == static_cast<int64_t>(width);
    }
    if (!sound) throw std::runtime_error(absl::StrCat("wrong rows for ", key.code()));
    drawn.push_back({key, response.probabilities().empty() ? 0 : response.probabilities(i),
                     states.values<int64_t>()[i]});
  }
}

std::vector<Key> Samples::keys() const {
  std::vector<Key> keys(sequences.size());
  std::ranges::transform(sequences, keys.begin(), &SampledSequence::key);
  return keys;
}

std::map<Key, int64_t> Samples::counts() const {
  std::map<Key, int64_t> counts;
  for (const SampledSequence& sequence : sequences) ++counts[sequence.key];
  return counts;
}

absl::StatusOr<Samples> SampleFrom(replay::Table& table, const v1::SampleRequest& request) {
  Samples draws;
  DW_RETURN_IF_ERROR(table.Sample(request, [&](const v1::SampleResponse& response) {
    draws.mass = response.mass();
    Unpack(response, request.window(), draws.sequences);
    return true;
  }));
  return draws;
}

::testing::AssertionResult FollowsWeights(const std::map<Key, int64_t>& counts,
                                          const std::map<Key, double>& weights) {
  double draws = 0;
  for (const auto& [key, count] : counts) {
    if (!weights.contains(key)) return ::testing::AssertionFailure() << key.code() << " was drawn";
    draws += static_cast<double>(count);
  }
  double mass = 0;
  for (const auto& [key, weight] : weights) mass += weight;
  double statistic = 0;
  for (const auto& [key, weight] : weights) {
    const double expected = draws * weight / mass;
    const double got = counts.contains(key) ? static_cast<double>(counts.at(key)) : 0;
    statistic += (got - expected) * (got - expected) / expected;
  }
  // The quantile of chi-square by Wilson and Hilferty.
  const double freedom = static_cast<double>(weights.size()) - 1;
  const double limit =
      freedom * std::pow(1 - 2 / (9 * freedom) + 4.75 * std::sqrt(2 / (9 * freedom)), 3);
  if (statistic < limit) return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure() << "chi-square is " << statistic << ", above " << limit;
}

}  // namespace dreamweir::test
