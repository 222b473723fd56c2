#include "common/run/best_model.h"

#include <spdlog/spdlog.h>

#include "common/base/checksum.h"
#include "common/base/status.h"
#include "common/run/summary.h"

namespace dreamweir {

BestModelKeeper::BestModelKeeper(RunDirectory run, std::string_view task)
    : run_(std::move(run)), task_(Checksum(task)) {
  if (!Exists(run_.best_model())) return;
  const absl::Status read = CatchExceptions([&] {
    DW_ASSIGN_OR_RETURN(const std::string text, ReadFile(run_.best_score(), 0, 1 << 16));
    const Json score = Json::parse(text);
    if (score.at("task") == task_) best_return_ = score.at("eval_return").get<double>();
    return absl::OkStatus();
  });
  if (!read.ok()) spdlog::warn("the best model's score is lost: {}", read.message());
}

absl::Status BestModelKeeper::Offer(const v1::Evaluation& evaluation, std::string_view model) {
  if (best_return_ && evaluation.mean_return() < *best_return_) return absl::OkStatus();
  DW_RETURN_IF_ERROR(WriteFileAtomically(run_.best_model(), model));
  best_return_ = evaluation.mean_return();
  return WriteFileAtomically(run_.best_score(), FormatJson({{"eval_return", *best_return_},
                                                            {"env_steps", evaluation.env_steps()},
                                                            {"updates", evaluation.updates()},
                                                            {"task", task_}}));
}

}  // namespace dreamweir
