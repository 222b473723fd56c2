dreamweir_library(
  evaluation
  SOURCES dream_metrics.cc evaluation.cc recorders.cc vector_predictions.cc world_model_metrics.cc
  LINKS dreamweir_dreams
  PRECOMPILED torch)
