#include "services/learner/batches/preload.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "common/agents/registry.h"
#include "common/base/text.h"
#include "common/data/user_encoder.h"
#include "common/formats/dataset.h"
#include "common/formats/weights.h"
#include "common/replay/client/replay_writer.h"

namespace dreamweir::learner {
namespace {

constexpr uint64_t kFirstStream = uint64_t{1} << 40;  // Beyond any actor's.
constexpr int64_t kChunkRows = 64;

// One row of what an actor would add to the environment's.
struct Filler {
  Arrays columns, states;
  int64_t state_interval;
  std::shared_ptr<const agents::Policy> policy;  // Null for a dream's model.
};

Filler FillerFor(const config::LoopPlan& loop, const Spaces& spaces) {
  const c10::InferenceMode inference;
  if (loop.row_format == config::RowFormat::kEnvironment)
    return {{{column::kWeightVersion, Array({DType::kInt64, {1}})}}, {}, 1};
  const std::shared_ptr<const agents::Policy> policy = agents::MakePolicy(loop.spec, spaces);
  const auto decision =
      policy->Act(nn::ToTensors(ExampleRows(spaces, 1)), policy->InitialState({1}),
                  agents::ActingMode::kCollect, nn::SeededNoise(0, 0, 1));
  Filler filler{nn::ToArrays(decision.columns), nn::ToArrays(decision.stored_state),
                policy->state_interval(), policy};
  for (Arrays* arrays : {&filler.columns, &filler.states}) {
    for (auto& [name, array] : *arrays) array = Array(array.type());
  }
  filler.columns[column::kWeightVersion] = Array({DType::kInt64, {1}});
  return filler;
}

// Sends the dataset, whose episodes lie end to end in one stream for each shard. Each sending has
// the same keys, so a shard stores once what it gets twice.
class Loader {
 public:
  static absl::StatusOr<Loader> Make(Worker& worker) {
    Loader loader(worker);
    DW_ASSIGN_OR_RETURN(loader.shards_, worker.Connect<v1::ReplayService>(v1::ROLE_REPLAY));
    uint64_t incarnation = loader.shards_.size();
    const auto check = [&](const Arrays& episode) {
      incarnation = DeriveSeed(incarnation, Checksum(episode));
      return worker.exit().stop_requested() ? absl::CancelledError("interrupted")
                                            : absl::OkStatus();
    };
    DW_RETURN_IF_ERROR(worker.WaitFor("its dataset", [&] {
      return Annotate(ReadDataset(worker.spec().replay().preload(), worker.spaces(), check),
                      "replay.preload");
    }));
    loader.incarnation_ = incarnation;
    return loader;
  }

  int64_t state_interval() const { return filler_.state_interval; }
  // Returns how many rows the last Send gave each stream.
  const std::vector<int64_t>& rows() const { return rows_; }

  absl::Status Send(const std::stop_token& stop) {
    std::vector<replay::ReplayWriter> writers;
    writers.reserve(shards_.size());
    for (size_t i = 0; i < shards_.size(); ++i) {
      writers.emplace_back(shards_, replay::kRealTable, kFirstStream + i, filler_.state_interval,
                           incarnation_);
    }
    rows_.assign(shards_.size(), 0);
    DW_RETURN_IF_ERROR(ReadDataset(
        worker_.spec().replay().preload(), worker_.spaces(), [&](const Arrays& episode) {
          const auto shortest = std::ranges::min_element(rows_);
          replay::ReplayWriter& writer = writers[shortest - rows_.begin()];
          const Arrays derived =
              filler_.policy == nullptr
                  ? Arrays()
                  : nn::ToArrays(filler_.policy->DeriveColumns(nn::ToTensors(episode)));
          for (int64_t t = 0; t < episode.at(column::kReward).rows(); ++t) {
            Arrays row = SliceRows(episode, t, 1);
            row.merge(SliceRows(derived, t, 1));
            row.insert(filler_.columns.begin(), filler_.columns.end());
            writer.Add(row, filler_.states);
            if (++*shortest % kChunkRows == 0) DW_RETURN_IF_ERROR(writer.Flush(stop));
          }
          return absl::OkStatus();
        }));
    for (replay::ReplayWriter& writer : writers) DW_RETURN_IF_ERROR(writer.Flush(stop));
    return absl::OkStatus();
  }

  void KeepLoaded(const std::stop_token& stop) {
    while (SleepFor(absl::Seconds(1), stop)) {
      if (!IsLost(stop)) continue;
      spdlog::info("preloading again, for a shard that has been restarted");
      const absl::Status sent = CatchExceptions([&] { return Send(stop); });
      if (sent.ok() || absl::IsCancelled(sent)) continue;
      return worker_.Warn(
          absl::StrCat("replay.preload could not be loaded again: ", sent.message()));
    }
  }

 private:
  explicit Loader(Worker& worker)
      : worker_(worker), filler_(FillerFor(worker.loop(), worker.spaces())) {}

  bool IsLost(const std::stop_token& stop) const {
    for (size_t i = 0; i < shards_.size(); ++i) {
      const auto& shard = shards_[(kFirstStream + i) % shards_.size()];
      const auto table = replay::DescribeTable({shard}, replay::kRealTable, stop);
      if (table.ok() && table->appended_rows() < rows_[i]) return true;
    }
    return false;
  }

  Worker& worker_;
  Filler filler_;
  replay::Shards shards_;
  uint64_t incarnation_ = 0;
  std::vector<int64_t> rows_;
};

}  // namespace

absl::StatusOr<std::jthread> Preload(Worker& worker, const agents::Trainer& trainer, bool resumed) {
  const v1::ExperimentSpec& spec = worker.spec();
  if (spec.replay().preload().empty()) return std::jthread();
  DW_ASSIGN_OR_RETURN(const replay::Shards shards,
                      worker.Connect<v1::ReplayService>(v1::ROLE_REPLAY));
  DW_ASSIGN_OR_RETURN(const auto before,
                      replay::DescribeTable(shards, replay::kRealTable, worker.exit()));
  if (resumed && spec.replay().durable() && before.rows() > 0) return std::jthread();

  DW_ASSIGN_OR_RETURN(Loader loader, Loader::Make(worker));
  DW_RETURN_IF_ERROR(worker.WaitFor("its dataset", [&] { return loader.Send(worker.exit()); }));
  const int64_t total = std::reduce(loader.rows().begin(), loader.rows().end());
  spdlog::info("preloaded {} rows", WithCommas(total));
  DW_ASSIGN_OR_RETURN(const auto after,
                      replay::DescribeTable(shards, replay::kRealTable, worker.exit()));
  if (after.rows() < total) {
    worker.Warn(absl::StrCat("replay.capacity holds only the last ", WithCommas(after.rows()),
                             " of the dataset's ", WithCommas(total), " rows"));
  }
  const int64_t needed = trainer.rows_per_sequence() + loader.state_interval() - 1;
  if (spec.actors().count() == 0 &&
      std::min(std::ranges::max(loader.rows()), after.rows()) < needed) {
    return InvalidArgument("replay.preload has ", total, " rows, but a sequence needs ", needed,
                           " on one shard");
  }
  if (spec.replay().durable()) return std::jthread();
  return std::jthread([loader = std::move(loader)](const std::stop_token& stop) mutable {
    loader.KeepLoaded(stop);
  });
}

}  // namespace dreamweir::learner
