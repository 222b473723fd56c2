#include "common/agents/retrieval/memory.h"

#include <limits>

namespace dreamweir::agents::retrieval {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
// The products lose digits where a distance is tiny beside the norms. So this many more entries
// than wanted have their distances computed again, term by term.
constexpr int64_t kSpares = 16;

Tensor Deviation(const Tensor& log_variance) { return (log_variance / 2).exp() + 1e-8; }

// The entries, and the terms of the distances that depend on them alone.
Tensors ToStored(const Entries& entries) {
  const Tensor deviation = Deviation(entries.log_variance);
  return {{"memory/mean", entries.mean},
          {"memory/log_variance", entries.log_variance},
          {"memory/action", entries.action},
          {"memory/reward", entries.reward},
          {"memory/is_terminal", entries.is_terminal.to(torch::kUInt8)},
          {"memory/is_transition", entries.is_transition.to(torch::kUInt8)},
          {"memory/is_end", entries.is_end.to(torch::kUInt8)},
          {"memory/squared_norm", entries.mean.square().sum(-1)},
          {"memory/second_moment", entries.mean.square() + deviation.square()},
          {"memory/log_volume", deviation.log().sum(-1)}};
}

// [queries, entries], from entries [queries, entries, latents].
Tensor Distances(const Query& query, const Entries& entries) {
  const Tensor difference = entries.mean - query.mean.unsqueeze(1);
  if (!query.log_variance.defined()) return difference.square().sum(-1).sqrt();
  const Tensor deviation = Deviation(query.log_variance).unsqueeze(1);
  const Tensor ratio = Deviation(entries.log_variance) / deviation;
  return ((ratio.square() + (difference / deviation).square() - 1) / 2 - ratio.log()).sum(-1);
}

}  // namespace

Memory::Memory(int64_t capacity, int64_t latents, int64_t action_width,
               const torch::TensorOptions& options)
    : capacity_(capacity), count_(torch::zeros({}, options.dtype(torch::kInt64))) {
  const auto zeros = [&](torch::IntArrayRef shape) { return torch::zeros(shape, options); };
  tensors_ = ToStored({zeros({capacity, latents}), zeros({capacity, latents}),
                       zeros({capacity, action_width}), zeros(capacity), zeros(capacity),
                       zeros(capacity), zeros(capacity)});
  tensors_["memory/count"] = count_;
}

void Memory::Insert(const Entries& entries, const Tensor& condition) {
  const torch::NoGradGuard no_grad;
  const int64_t added = entries.mean.size(0);
  TORCH_CHECK(added <= capacity_, "a memory of ", capacity_, " entries was given ", added);
  const Tensor slots = (count_ + torch::arange(added, count_.options())) % capacity_;
  for (const auto& [name, fresh] : ToStored(entries)) {
    const Tensor& ring = tensors_.at(name);
    ring.index_copy_(
        0, slots,
        condition.defined() ? fresh.where(condition, ring.index_select(0, slots)) : fresh);
  }
  condition.defined() ? count_.add_(condition * added) : count_.add_(added);
}

Entries Memory::At(const Tensor& numbers) const {
  const Tensor slots = numbers.flatten() % capacity_;
  const auto read = [&](const std::string& name) {
    return tensors_.at("memory/" + name).index_select(0, slots).unflatten(0, numbers.sizes());
  };
  return {read("mean"),        read("log_variance"),  read("action"), read("reward"),
          read("is_terminal"), read("is_transition"), read("is_end")};
}

Tensor Memory::Scores(const Query& query) const {
  const Tensor absent = tensors_.at("memory/is_transition") == 0;
  const Tensor means = tensors_.at("memory/mean").t();
  if (!query.log_variance.defined()) {
    return tensors_.at("memory/squared_norm")
        .masked_fill(absent, kInfinity)
        .addmm(query.mean, means, 1, -2);
  }
  const Tensor precision = Deviation(query.log_variance).pow(-2);
  return (-tensors_.at("memory/log_volume"))
      .masked_fill_(absent, kInfinity)
      .addmm(precision, tensors_.at("memory/second_moment").t(), 1, 0.5)
      .addmm_(precision * query.mean, means, 1, -1);
}

Neighbours Memory::Search(const Query& query, int64_t k) const {
  k = std::min(k, capacity_);
  const Tensor scores = Scores(query);
  Tensor filtered = torch::zeros(scores.size(0), scores.options().dtype(torch::kBool));
  if (query.action.defined()) {
    const Tensor matches = (tensors_.at("memory/action") == query.action.unsqueeze(1)).all(-1) &
                           (tensors_.at("memory/is_transition") != 0);
    filtered = matches.sum(-1) >= k;
    scores.masked_fill_(filtered.unsqueeze(-1) & ~matches, kInfinity);
  }
  const auto [rough, slots] = scores.topk(std::min(k + kSpares, capacity_), -1, /*largest=*/false);
  const auto [distances, order] = Distances(query, At(slots))
                                      .masked_fill_(rough == kInfinity, kInfinity)
                                      .topk(k, -1, /*largest=*/false);
  const Tensor newest = count_ - 1;
  return {newest - (newest - slots.gather(-1, order)) % capacity_, distances, filtered};
}

}  // namespace dreamweir::agents::retrieval
