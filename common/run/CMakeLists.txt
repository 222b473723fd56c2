dreamweir_library(
  run
  SOURCES best_model.cc checkpoints.cc episode_info.cc run_directory.cc run_mirror.cc summary.cc
  LINKS dreamweir_formats dreamweir_storage
  PRECOMPILED grpc)
