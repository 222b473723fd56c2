#pragma once

#include <map>
#include <memory>

#include "common/agents/predictor.h"
#include "common/data/space.h"
#include "common/evaluation/observer.h"
#include "common/evaluation/vector_predictions.h"
#include "common/video/video.h"
#include "dreamweir/v1/experiment.pb.h"

namespace dreamweir::evaluation {

// Compares a world model's predictions with what really happens. For an episode of L steps, it adds
// these to `series`:
//
//   reconstruction_loss  L sums of |observation - reconstruction|, with images in [0, 1]
//   reward_pred_loss     L - 1 values of |reward - its prediction on arrival|
//   open_loop_loss       as reconstruction_loss, for the steps predicted from actions alone
class WorldModelMetrics final : public EvalObserver {
 public:
  // `series` and `predictions` must outlive this object.
  WorldModelMetrics(std::unique_ptr<agents::Predictor> predictor, v1::EvaluationSpec spec,
                    const Spaces& spaces, Outputs outputs, uint64_t seed, Series& series,
                    VectorPredictions& predictions);

  absl::Status OnStep(const EvalStep& step) override;

 private:
  using ActiveEpisodes = std::vector<EvalStep::ActiveEpisode>;

  // Holds an episode's open videos and its latents until the episode ends.
  struct Files {
    std::map<std::string, video::Video> videos;
    Array latents;
  };

  absl::Status Compare(const EvalStep& step, const ActiveEpisodes& active_episodes);
  void Append(const std::string& name, const ActiveEpisodes& active_episodes, const Tensor& values);
  void AddVectors(const EvalStep& step, const ActiveEpisodes& active_episodes, const Tensors& rows,
                  const agents::Predictor::Belief& belief, bool is_open_loop);
  // Adds a frame to each recorded episode's video `name`, with the first image observation on the
  // left and the model's version of it on the right.
  absl::Status AddVideoFrame(const std::string& name, const EvalStep& step,
                             const ActiveEpisodes& active_episodes,
                             const agents::Predictor::Belief& belief);
  absl::Status Close(int64_t episode);

  std::unique_ptr<agents::Predictor> predictor_;
  v1::EvaluationSpec spec_;
  std::string image_;  // This names the first uint8 image observation, or is empty.
  Outputs outputs_;
  uint64_t seed_;
  Series& series_;
  VectorPredictions& predictions_;
  double steps_per_second_;
  torch::Device device_;
  Tensors dream_;  // This is the state that the open-loop rollout predicts for the next step.
  std::map<int64_t, Files> files_;
};

}  // namespace dreamweir::evaluation
