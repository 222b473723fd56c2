dreamweir_library(
  encoders
  SOURCES exporter.cc
  LINKS dreamweir_envs
  PRECOMPILED grpc)
