#include "services/coordinator/experiments/store_writer.h"

#include <absl/cleanup/cleanup.h>
#include <spdlog/spdlog.h>

#include "common/base/status.h"
#include "common/base/waiting.h"

namespace dreamweir::coordinator {
namespace {

constexpr absl::Duration kLongestBusy = absl::Seconds(10);

}  // namespace

StoreWriter::StoreWriter(Store store)
    : store_(std::move(store)), thread_(std::bind_front(&StoreWriter::Run, this)) {}

StoreWriter::~StoreWriter() {
  thread_ = {};
  if (const absl::Status saved = SavePending(); !saved.ok()) spdlog::error("{}", saved.message());
}

void StoreWriter::SaveSoon(v1::StoredExperiment experiment) {
  const auto shared = std::make_shared<const v1::StoredExperiment>(std::move(experiment));
  const absl::MutexLock lock(mutex_);
  pending_[shared->status().id()] = shared;
}

bool StoreWriter::IsPending(const std::string& id) const {
  const absl::MutexLock lock(mutex_);
  return pending_.contains(id);
}

absl::Status StoreWriter::Use(absl::FunctionRef<absl::Status()> use) {
  {
    const absl::MutexLock lock(mutex_);
    if (!mutex_.AwaitWithTimeout(absl::Condition(&is_free_), kLongestBusy))
      return absl::InternalError("the coordinator's database does not answer");
    is_free_ = false;
  }
  const absl::Cleanup release = [&] {
    const absl::MutexLock lock(mutex_);
    is_free_ = true;
  };
  return use();
}

absl::Status StoreWriter::Change(const std::string& id, absl::FunctionRef<absl::Status()> change) {
  return Use([&] {
    DW_RETURN_IF_ERROR(change());
    const absl::MutexLock lock(mutex_);
    pending_.erase(id);
    return absl::OkStatus();
  });
}

absl::Status StoreWriter::Save(const v1::StoredExperiment& experiment) {
  return Change(experiment.status().id(), [&] { return store_.Save(experiment); });
}

absl::Status StoreWriter::Remove(const std::string& id) {
  return Change(id, [&] { return store_.Remove(id); });
}

absl::StatusOr<int64_t> StoreWriter::NextNumber(const std::string& name) {
  absl::StatusOr<int64_t> number;
  DW_RETURN_IF_ERROR(Use([&] { return (number = store_.NextNumber(name)).status(); }));
  return number;
}

absl::StatusOr<std::vector<v1::StoredExperiment>> StoreWriter::Load() {
  absl::StatusOr<std::vector<v1::StoredExperiment>> experiments;
  DW_RETURN_IF_ERROR(Use([&] { return (experiments = store_.Load()).status(); }));
  return experiments;
}

absl::Status StoreWriter::SavePending() {
  return Use([&] {
    absl::ReleasableMutexLock lock(mutex_);
    const auto due = pending_;
    lock.Release();
    for (const auto& [id, experiment] : due) {
      DW_RETURN_IF_ERROR(store_.Save(*experiment));
      const absl::MutexLock relock(mutex_);
      if (pending_[id] == experiment) pending_.erase(id);
    }
    return absl::OkStatus();
  });
}

void StoreWriter::Run(const std::stop_token& stop) {
  for (absl::Status earlier;
       LockWhen(
           mutex_, [&]() ABSL_NO_THREAD_SAFETY_ANALYSIS { return !pending_.empty(); }, stop)
           .ready() &&
       !stop.stop_requested();) {
    const absl::Status saved = SavePending();
    if (!saved.ok() && saved != earlier) spdlog::error("{}; trying on", saved.message());
    if (!saved.ok()) SleepFor(absl::Seconds(1), stop);
    earlier = saved;
  }
}

}  // namespace dreamweir::coordinator
