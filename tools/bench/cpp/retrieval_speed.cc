#include "tools/bench/cpp/retrieval_speed.h"

#include "common/agents/retrieval/memory.h"
#include "common/base/status.h"
#include "common/nn/core/device.h"

namespace dreamweir::bench {

absl::StatusOr<RetrievalSpeed> MeasureRetrieval(RetrievalWork work, int threads,
                                                absl::Duration duration,
                                                const std::stop_token& stop) {
  nn::PrepareForCompute(threads, /*fused=*/true);
  const c10::InferenceMode inference;
  const auto latents = [&](int64_t count) { return torch::randn({count, work.dimensions}); };
  const Tensor zeros = torch::zeros(work.entries);
  agents::retrieval::Memory memory(work.entries, work.dimensions, 1, torch::kFloat32);
  memory.Insert({latents(work.entries), latents(work.entries), zeros.unsqueeze(-1), zeros, zeros,
                 zeros + 1, zeros});

  const Tensor mean = latents(work.queries);
  const Tensor log_variance = latents(work.queries);
  DW_ASSIGN_OR_RETURN(const Timing l2, Time([&] { memory.Search({mean}, 10); }, duration, stop));
  DW_ASSIGN_OR_RETURN(const Timing kl,
                      Time([&] { memory.Search({mean, log_variance}, 1); }, duration, stop));
  const auto queries = static_cast<double>(work.queries);
  return RetrievalSpeed{queries / l2.seconds, queries / kl.seconds};
}

}  // namespace dreamweir::bench
