dreamweir_library(
  bench_spec
  SOURCES spec.cc
  LINKS dreamweir_bridge
  PRECOMPILED grpc)
dreamweir_library(
  learner_speed
  SOURCES learner_speed.cc
  LINKS dreamweir_agents dreamweir_bench_spec
  PRECOMPILED torch)
dreamweir_library(
  replay_speed
  SOURCES bare_stream.cc replay_speed.cc
  LINKS dreamweir_bench_spec dreamweir_clients
  PRECOMPILED grpc)
