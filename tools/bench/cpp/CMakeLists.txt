dreamweir_library(
  bench_spec
  SOURCES spec.cc
  LINKS dreamweir_encoders
  PRECOMPILED grpc)
dreamweir_library(
  model_speed
  SOURCES dream_speed.cc kernel_times.cc launch_count.cc learner_speed.cc retrieval_speed.cc timing.cc
  LINKS dreamweir_bench_spec dreamweir_dreams
  PRECOMPILED torch)
dreamweir_library(
  replay_speed
  SOURCES bare_stream.cc local_shards.cc replay_load.cc replay_speed.cc
  LINKS dreamweir_bench_spec dreamweir_worker
  PRECOMPILED grpc)
# For tools/bench/scale. It is not installed.
dreamweir_program(
  swarm
  SOURCES swarm.cc
  LINKS dreamweir_learner_services dreamweir_replay_speed CLI11::CLI11
  PRECOMPILED grpc)
# For tools/bench/feeding. It is not installed.
dreamweir_program(
  waiting-learner
  SOURCES waiting_learner.cc
  LINKS dreamweir_learner_rank
  PRECOMPILED torch)
