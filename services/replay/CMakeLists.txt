dreamweir_library(
  shard
  SOURCES shard.cc
  LINKS dreamweir_worker
  PRECOMPILED grpc)
dreamweir_program(
  dreamweir-replay
  SOURCES main.cc standalone.cc
  LINKS dreamweir_config dreamweir_shard
  PRECOMPILED grpc)
