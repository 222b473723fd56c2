#include "services/replay/shard.h"

#include <deque>

#include "common/base/memory.h"
#include "common/base/text.h"
#include "common/base/waiting.h"
#include "common/config/resources/memory.h"

namespace dreamweir::replay {
namespace {

// Tells from a table's counts, once a second, when its oldest row came. Rows from disk count as
// having come at the start.
class RowAge {
 public:
  int64_t Seconds(const v1::DescribeResponse& table) {
    const int64_t arrived = table.restored_rows() + table.appended_rows();
    if (marks_.empty() || marks_.back().second < arrived) marks_.emplace_back(SteadyNow(), arrived);
    while (marks_.size() > 1 && marks_.front().second <= arrived - table.rows()) marks_.pop_front();
    return table.rows() == 0 ? 0 : absl::ToInt64Seconds(SteadyNow() - marks_.front().first);
  }

 private:
  std::deque<std::pair<absl::Time, int64_t>> marks_;
};

void Show(const std::string& name, const v1::DescribeResponse& table, RowAge& age,
          telemetry::Metrics& metrics) {
  const auto gauge = [&](const char* metric, const char* help, int64_t value) {
    metrics.Gauge(metric, help, {{"table", name}}).Set(static_cast<double>(value));
  };
  const auto counter = [&](const char* metric, const char* help, int64_t value) {
    prometheus::Counter& total = metrics.Counter(metric, help, {{"table", name}});
    total.Increment(static_cast<double>(value) - total.Value());
  };
  gauge("replay_capacity_bytes", "The shard's budget.", table.capacity_bytes());
  gauge("replay_used_bytes", "Memory that rows take.", table.used_bytes());
  gauge("replay_rows", "Rows held.", table.rows());
  gauge("replay_oldest_row_age_seconds", "Time since the oldest row came.", age.Seconds(table));
  counter("replay_appended_rows_total", "Rows stored.", table.appended_rows());
  counter("replay_sampled_rows_total", "Rows sent to learners.", table.sampled_rows());
  counter("replay_restored_rows_total", "Rows loaded from disk.", table.restored_rows());
  counter("replay_damaged_places_total", "Torn or corrupt places on disk.", table.damaged_places());
  counter("replay_damaged_bytes_total", "Bytes passed over there.", table.damaged_bytes());
}

}  // namespace

Table::Options OptionsFor(const v1::ReplaySpec& spec, double share, uint64_t seed) {
  return {.capacity = static_cast<int64_t>(static_cast<double>(spec.capacity()) * share),
          .selector = {Selector::KindOf(spec.selector()).value_or(Selector::Kind::kUniform),
                       spec.priority_exponent(), spec.half_life() * share},
          .seed = seed};
}

Table& Shard::AddTable(const std::string& name, const Table::Options& options) {
  capacity_ += options.capacity;
  return tables_.try_emplace(name, options).first->second;
}

rpc::ServerLimits Shard::limits() const {
  // A call whose reader has stalled holds one response, so a connection may have only so many.
  return {.calls_per_connection = 16,
          .largest_request = static_cast<int>(std::clamp<int64_t>(capacity_, 16 << 20, 1 << 30))};
}

void Shard::ShowMetrics(telemetry::Metrics& metrics, const std::stop_token& stop) const {
  std::map<std::string, RowAge> ages;
  do {
    for (const auto& [name, table] : tables_) Show(name, table.Describe(), ages[name], metrics);
    // The allocator keeps freed memory, which after a large request can be far more than the rows
    // need.
    ReturnFreedMemoryAbove(static_cast<int64_t>(config::ShardBytes(capacity_)));
  } while (SleepFor(absl::Seconds(1), stop));
}

grpc::Status Shard::With(const std::string& name,
                         absl::FunctionRef<absl::Status(Table&)> function) {
  return rpc::Handle([&] {
    const auto found = name.empty() && tables_.size() == 1 ? tables_.begin() : tables_.find(name);
    if (found != tables_.end()) return function(found->second);
    std::vector<std::string> names;
    names.reserve(tables_.size());
    for (const auto& [known, table] : tables_) names.push_back(known);
    return absl::NotFoundError(
        absl::StrCat("there is no table \"", name, "\"; ", Suggest(name, names)));
  });
}

grpc::Status Shard::Append(grpc::ServerContext* /*context*/, const v1::AppendRequest* request,
                           v1::AppendResponse* response) {
  return With(request->table(), [&](Table& table) -> absl::Status {
    // gRPC makes a request for one handler and drops it afterwards, so it is free to take.
    DW_ASSIGN_OR_RETURN(*response,
                        table.Append(std::move(*const_cast<v1::AppendRequest*>(request))));
    return absl::OkStatus();
  });
}

grpc::Status Shard::Sample(grpc::ServerContext* /*context*/, const v1::SampleRequest* request,
                           grpc::ServerWriter<v1::SampleResponse>* writer) {
  return With(request->table(), [&](Table& table) {
    int left = request->count() + request->keys_size();
    return table.Sample(*request, [&](const v1::SampleResponse& part) {
      left -= part.keys_size();
      // The last part travels with the call's status, which spares the reader a wake-up.
      grpc::WriteOptions options;
      if (left == 0 || part.keys().empty()) options.set_last_message();
      return writer->Write(part, options);
    });
  });
}

grpc::Status Shard::Reserve(grpc::ServerContext* /*context*/, const v1::ReserveRequest* request,
                            v1::ReserveResponse* response) {
  return With(request->table(), [&](Table& table) -> absl::Status {
    DW_ASSIGN_OR_RETURN(*response, table.Reserve(*request));
    return absl::OkStatus();
  });
}

grpc::Status Shard::UpdatePriorities(grpc::ServerContext* /*context*/,
                                     const v1::UpdatePrioritiesRequest* request,
                                     v1::UpdatePrioritiesResponse* /*response*/) {
  return With(request->table(), [&](Table& table) { return table.UpdatePriorities(*request); });
}

grpc::Status Shard::UpdateStates(grpc::ServerContext* /*context*/,
                                 const v1::UpdateStatesRequest* request,
                                 v1::UpdateStatesResponse* /*response*/) {
  return With(request->table(), [&](Table& table) { return table.UpdateStates(*request); });
}

grpc::Status Shard::Describe(grpc::ServerContext* /*context*/, const v1::DescribeRequest* request,
                             v1::DescribeResponse* response) {
  return With(request->table(), [&](Table& table) {
    *response = table.Describe();
    return absl::OkStatus();
  });
}

}  // namespace dreamweir::replay
