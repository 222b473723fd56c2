#include "common/envs/parallel_env.h"

#include <algorithm>
#include <future>
#include <vector>

#include "common/base/status.h"
#include "common/data/space_proto.h"

namespace dreamweir::envs {
namespace {

// Calls `work(index)` on a thread for each index, and returns the first failure.
absl::Status OnThreads(int64_t count, absl::FunctionRef<absl::Status(int64_t)> work) {
  std::vector<std::future<absl::Status>> futures(count);
  for (int64_t i = 0; i < count; ++i) futures[i] = std::async(std::launch::async, work, i);
  absl::Status status;
  for (auto& future : futures) status.Update(future.get());
  return status;
}

class ParallelEnv final : public Env {
 public:
  explicit ParallelEnv(std::vector<std::unique_ptr<Env>> parts) : parts_(std::move(parts)) {
    for (const auto& part : parts_) starts_.push_back(starts_.back() + part->size());
  }

  // A part may take seconds to close.
  ~ParallelEnv() override {
    OnThreads(std::ssize(parts_), [&](int64_t i) {
      parts_[i] = nullptr;
      return absl::OkStatus();
    }).IgnoreError();
  }

  const Spaces& spaces() const override { return parts_.front()->spaces(); }
  int64_t size() const override { return starts_.back(); }

  absl::StatusOr<Arrays> Reset() override {
    std::vector<Arrays> rows(parts_.size());
    DW_RETURN_IF_ERROR(OnThreads(std::ssize(parts_), [&](int64_t i) -> absl::Status {
      DW_ASSIGN_OR_RETURN(rows[i], parts_[i]->Reset());
      return absl::OkStatus();
    }));
    Arrays all;
    for (const Arrays& some : rows) AppendRows(some, all);
    return all;
  }

  absl::Status BeginStep(const Arrays& actions) override {
    for (size_t i = 0; i < parts_.size(); ++i) {
      begun_.push_back(SliceRows(actions, starts_[i], parts_[i]->size()));
      DW_RETURN_IF_ERROR(parts_[i]->BeginStep(begun_.back()));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<Arrays> Step(const Arrays& actions) override {
    if (begun_.empty()) DW_RETURN_IF_ERROR(BeginStep(actions));
    const std::vector<Arrays> begun = std::exchange(begun_, {});
    Arrays all;
    for (size_t i = 0; i < parts_.size(); ++i) {
      DW_ASSIGN_OR_RETURN(const Arrays some, parts_[i]->Step(begun[i]));
      AppendRows(some, all);
    }
    return all;
  }

  std::map<std::string, double> FinalInfo(int64_t index) const override {
    const Place place = Locate(index);
    return place.part.FinalInfo(place.index);
  }

  void Reseed(uint64_t seed) override {
    for (const auto& part : parts_) part->Reseed(seed);
  }

  void Idle(int64_t index) override {
    const Place place = Locate(index);
    place.part.Idle(place.index);
  }

  int64_t frames() const override {
    int64_t sum = 0;
    for (const auto& part : parts_) sum += part->frames();
    return sum;
  }

  absl::StatusOr<std::optional<Array>> Render(int64_t index) override {
    const Place place = Locate(index);
    return place.part.Render(place.index);
  }

 private:
  struct Place {
    Env& part;
    int64_t index;
  };

  Place Locate(int64_t index) const {
    const auto start = std::ranges::upper_bound(starts_, index) - 1;
    return {*parts_[start - starts_.begin()], index - *start};
  }

  std::vector<std::unique_ptr<Env>> parts_;
  std::vector<int64_t> starts_ = {0};  // This has each part's first index, and then the size.
  std::vector<Arrays> begun_;          // These are the parts' actions while a step is under way.
};

}  // namespace

absl::StatusOr<std::unique_ptr<Env>> MakeParallelEnv(
    int64_t count, absl::FunctionRef<absl::StatusOr<std::unique_ptr<Env>>(int64_t)> make_part) {
  std::vector<std::unique_ptr<Env>> parts(count);
  DW_RETURN_IF_ERROR(OnThreads(count, [&](int64_t i) -> absl::Status {
    DW_ASSIGN_OR_RETURN(parts[i], make_part(i));
    return absl::OkStatus();
  }));
  for (const auto& part : parts) {
    DW_RETURN_IF_ERROR(Annotate(CheckSameSpaces(part->spaces(), parts.front()->spaces()),
                                "the environments' processes differ"));
  }
  return std::make_unique<ParallelEnv>(std::move(parts));
}

}  // namespace dreamweir::envs
