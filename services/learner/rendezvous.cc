#include "services/learner/rendezvous.h"

#include <algorithm>
#include <cstdlib>

#include "common/nn/distributed/process_group.h"

namespace dreamweir::learner {
namespace {

// The part of c10d::Store that process groups use. As there, errors are thrown.
class CoordinatorStore final : public c10d::Store {
 public:
  using Bytes = std::vector<uint8_t>;
  using Keys = std::vector<std::string>;

  explicit CoordinatorStore(const Worker& worker)
      : Store(absl::ToChronoMilliseconds(worker.timeout())), worker_(worker) {}

  c10::intrusive_ptr<Store> clone() override {
    return c10::make_intrusive<CoordinatorStore>(worker_);
  }

  void set(const std::string& key, const Bytes& value) override {
    v1::RendezvousRequest request;
    request.set_set(std::string(value.begin(), value.end()));
    Send(key, request);
  }

  Bytes get(const std::string& key) override {
    wait({key});
    const std::string value = Send(key).value();
    return {value.begin(), value.end()};
  }

  int64_t add(const std::string& key, int64_t value) override {
    v1::RendezvousRequest request;
    request.set_add(value);
    return std::stoll(Send(key, request).value());
  }

  bool check(const Keys& keys) override {
    return std::ranges::all_of(keys, [&](const std::string& key) { return Send(key).has_value(); });
  }

  void wait(const Keys& keys) override { wait(keys, timeout_); }

  void wait(const Keys& keys, const std::chrono::milliseconds& timeout) override {
    const absl::Time deadline = SteadyNow() + absl::FromChrono(timeout);
    while (!check(keys)) {
      TORCH_CHECK(SteadyNow() < deadline, "the other learner ranks did not come in time");
      SleepFor(absl::Milliseconds(20), worker_.exit());
    }
  }

  bool deleteKey(const std::string& /*key*/) override {
    TORCH_CHECK(false, "keys cannot be deleted");
  }
  int64_t getNumKeys() override { TORCH_CHECK(false, "keys cannot be counted"); }

 private:
  v1::RendezvousResponse Send(const std::string& key, v1::RendezvousRequest request = {}) const {
    *request.mutable_worker() = worker_.id();
    request.set_key(key);
    auto response = worker_.coordinator().Call(&v1::MembershipService::Stub::Rendezvous, request,
                                               worker_.exit());
    TORCH_CHECK(response.ok(), response.status().message());
    return *std::move(response);
  }

  const Worker& worker_;
};

absl::StatusOr<std::unique_ptr<nn::Collective>> Join(const Worker& worker,
                                                     const nn::DeviceChoice& choice) {
  const int size = worker.spec().learners().count();
  const auto store = c10::make_intrusive<CoordinatorStore>(worker);
  const auto key = [](int rank) { return absl::StrCat("device/", rank); };
  store->set(key(worker.index()), {choice.identity.begin(), choice.identity.end()});
  std::vector<std::string> identities;
  for (int rank = 0; rank < size; ++rank) {
    // A rank may wait in a queue for any time. If it never comes, the coordinator ends the run.
    while (!store->check({key(rank)})) SleepFor(absl::Milliseconds(50), worker.exit());
    identities.push_back(store->get_to_str(key(rank)));
  }
  DW_RETURN_IF_ERROR(nn::CheckPlacement(identities));
  // NCCL would otherwise listen on an outer interface even when all ranks are on this machine.
  if (worker.host() == rpc::kLoopback && choice.device.is_cuda())
    setenv("NCCL_SOCKET_IFNAME", "lo", /*replace=*/0);
  return nn::JoinProcessGroup(
      store, {worker.index(), size, worker.host(), choice.device, worker.timeout()});
}

}  // namespace

absl::StatusOr<std::unique_ptr<nn::Collective>> JoinRanks(Worker& worker,
                                                          const nn::DeviceChoice& choice) {
  if (worker.spec().learners().count() == 1) return std::make_unique<nn::Collective>();
  auto ranks = CatchExceptions([&] { return Join(worker, choice); });
  if (!ranks.ok() && worker.exit().stop_requested()) return absl::CancelledError("interrupted");
  return Annotate(std::move(ranks), "joining the learner ranks");
}

}  // namespace dreamweir::learner
