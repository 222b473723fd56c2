#include "common/nn/graphs/recording.h"

#include "common/base/status.h"

namespace dreamweir::nn {

void Recording::Capture(GraphRecorder& recorder, absl::FunctionRef<void()> computation) {
  steps_.clear();
  recorder.Begin();
  recorder_ = &recorder;
  const absl::Status status = CatchExceptions([&] {
    computation();
    return absl::OkStatus();
  });
  // Also after a failure, or the stream would stay in capture.
  const absl::Status ended = CatchExceptions([&] {
    if (std::exchange(recorder_, nullptr) != nullptr) steps_.push_back(recorder.End());
    return absl::OkStatus();
  });
  if (status.ok() && ended.ok()) return;
  steps_.clear();
  TORCH_CHECK(false, (status.ok() ? ended : status).message());
}

void Recording::Replay() const {
  for (const auto& step : steps_) step();
}

void Recording::RunOrRecord(const std::function<void()>& collective) {
  if (recorder_ == nullptr) return collective();
  if (size() == 1) return;
  // If either call throws, no capture is under way.
  GraphRecorder& recorder = *std::exchange(recorder_, nullptr);
  steps_.push_back(recorder.End());
  steps_.push_back(collective);
  recorder.Begin();
  recorder_ = &recorder;
}

void Recording::AllReduce(const Tensor& tensor) {
  RunOrRecord([this, tensor = tensor.detach()] { ranks_.AllReduce(tensor); });
}

void Recording::Broadcast(const Tensor& tensor) {
  RunOrRecord([this, tensor = tensor.detach()] { ranks_.Broadcast(tensor); });
}

Tensor Recording::AllGather(const Tensor& tensor) {
  if (size() == 1) return Collective::AllGather(tensor);
  if (recorder_ == nullptr) return ranks_.AllGather(tensor);
  const Tensor own = tensor.detach();
  Tensor all = torch::stack(std::vector(size(), own));
  RunOrRecord([this, own, all] { all.copy_(ranks_.AllGather(own)); });
  return all;
}

Collective::Wait Recording::StartAllReduces(const std::vector<Tensor>& tensors) {
  if (recorder_ == nullptr) return ranks_.StartAllReduces(tensors);
  RunOrRecord([this, tensors] { ranks_.StartAllReduces(tensors)(); });
  return [] {};
}

}  // namespace dreamweir::nn
