dreamweir_library(
  options
  SOURCES options.cc
  LINKS dreamweir_base CLI11::CLI11)
dreamweir_program(
  dreamweir
  SOURCES bench_env.cc bench_replay.cc connection.cc dataset.cc display.cc local_experiment.cc main.cc
          remote.cc serve.cc train.cc
  LINKS dreamweir_envs dreamweir_options dreamweir_replay_speed
  PRECOMPILED grpc)
