dreamweir_library(
  evaluation
  SOURCES evaluation.cc recorders.cc vector_predictions.cc world_model_metrics.cc
  LINKS dreamweir_agents dreamweir_video
  PRECOMPILED torch)
