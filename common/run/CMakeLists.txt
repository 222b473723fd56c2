dreamweir_library(
  run
  SOURCES checkpoints.cc run_directory.cc summary.cc
  LINKS dreamweir_formats
  PRECOMPILED grpc)
