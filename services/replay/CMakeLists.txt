dreamweir_library(
  shard
  SOURCES shard.cc
  LINKS dreamweir_replay dreamweir_clients
  PRECOMPILED grpc)
dreamweir_program(
  dreamweir-replay
  SOURCES main.cc
  LINKS dreamweir_shard
  PRECOMPILED grpc)
