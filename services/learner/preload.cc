#include "services/learner/preload.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "common/agents/registry.h"
#include "common/base/text.h"
#include "common/clients/replay_writer.h"
#include "common/data/dataset.h"
#include "common/data/weights.h"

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

Filler FillerFor(const v1::ExperimentSpec& spec, const Spaces& spaces) {
  const c10::InferenceMode inference;
  if (spec.has_dream()) return {{{column::kWeightVersion, Array({DType::kInt64, {1}})}}, {}, 1};
  const std::shared_ptr<const agents::Policy> policy = agents::MakePolicy(spec, spaces);
  const auto decision = policy->Act(nn::ToTensors(BlankRows(spaces, 1)), policy->InitialState({1}),
                                    agents::ActingMode::kCollect, nn::SeededNoise(0, 0, 1));
  Filler filler{nn::ToArrays(decision.columns), nn::ToArrays(decision.stored_state),
                policy->state_interval(), policy};
  for (Arrays* arrays : {&filler.columns, &filler.states}) {
    for (auto& [name, array] : *arrays) array = Array(array.type());
  }
  filler.columns[column::kWeightVersion] = Array({DType::kInt64, {1}});
  return filler;
}

// Episodes lie end to end in one stream for each shard.
absl::Status Send(clients::Worker& worker, const clients::Shards& shards, const Filler& filler,
                  uint64_t incarnation, std::vector<int64_t>& rows_by_stream) {
  std::vector<clients::ReplayWriter> writers;
  writers.reserve(shards.size());
  for (size_t i = 0; i < shards.size(); ++i) {
    DW_ASSIGN_OR_RETURN(auto own, worker.Connect<v1::ReplayService>(v1::ROLE_REPLAY));
    writers.emplace_back(std::move(own), clients::kRealTable, kFirstStream + i,
                         filler.state_interval, incarnation);
  }
  DW_RETURN_IF_ERROR(
      ReadDataset(worker.spec().replay().preload(), worker.spaces(), [&](const Arrays& episode) {
        const auto shortest = std::ranges::min_element(rows_by_stream);
        clients::ReplayWriter& writer = writers[shortest - rows_by_stream.begin()];
        const Arrays derived =
            filler.policy == nullptr
                ? Arrays()
                : nn::ToArrays(filler.policy->DeriveColumns(nn::ToTensors(episode)));
        for (int64_t t = 0; t < episode.at(column::kReward).rows(); ++t) {
          Arrays row = SliceRows(episode, t, 1);
          row.merge(SliceRows(derived, t, 1));
          row.insert(filler.columns.begin(), filler.columns.end());
          writer.Add(row, filler.states);
          if (++*shortest % kChunkRows == 0) DW_RETURN_IF_ERROR(writer.Flush(worker.exit()));
        }
        return absl::OkStatus();
      }));
  for (clients::ReplayWriter& writer : writers) DW_RETURN_IF_ERROR(writer.Flush(worker.exit()));
  return absl::OkStatus();
}

}  // namespace

absl::Status Preload(clients::Worker& worker, const agents::Trainer& trainer, bool resumed) {
  const v1::ExperimentSpec& spec = worker.spec();
  if (spec.replay().preload().empty()) return absl::OkStatus();
  DW_ASSIGN_OR_RETURN(const clients::Shards shards,
                      worker.Connect<v1::ReplayService>(v1::ROLE_REPLAY));
  DW_ASSIGN_OR_RETURN(const auto before,
                      clients::AddUp(shards, clients::kRealTable, worker.exit()));
  if (resumed && before.rows() > 0) return absl::OkStatus();

  return worker.WaitFor("its dataset", [&]() -> absl::Status {
    // If an earlier start was cut short, what it sent of the same rows is stored once.
    uint64_t incarnation = shards.size();
    DW_RETURN_IF_ERROR(Annotate(ReadDataset(spec.replay().preload(), worker.spaces(),
                                            [&](const Arrays& episode) {
                                              incarnation =
                                                  DeriveSeed(incarnation, Checksum(episode));
                                              return worker.exit().stop_requested()
                                                         ? absl::CancelledError("interrupted")
                                                         : absl::OkStatus();
                                            }),
                                "replay.preload"));
    const Filler filler = FillerFor(spec, worker.spaces());
    std::vector<int64_t> rows(shards.size());
    DW_RETURN_IF_ERROR(Send(worker, shards, filler, incarnation, rows));

    const int64_t total = std::reduce(rows.begin(), rows.end());
    spdlog::info("preloaded {} rows", WithCommas(total));
    DW_ASSIGN_OR_RETURN(const auto after,
                        clients::AddUp(shards, clients::kRealTable, worker.exit()));
    if (after.rows() < total) {
      worker.Warn(absl::StrCat("replay.capacity holds only the last ", WithCommas(after.rows()),
                               " of the dataset's ", WithCommas(total), " rows"));
    }
    const int64_t needed = trainer.rows_per_sequence() + filler.state_interval - 1;
    if (spec.actors().count() > 0 || std::min(std::ranges::max(rows), after.rows()) >= needed)
      return absl::OkStatus();
    return InvalidArgument("replay.preload has ", total, " rows, but a sequence needs ", needed,
                           " on one shard");
  });
}

}  // namespace dreamweir::learner
