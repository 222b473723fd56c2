dreamweir_library(
  clients
  SOURCES heartbeat.cc placement.cc replay_sampler.cc replay_writer.cc weight_subscriber.cc worker.cc
  LINKS dreamweir_bridge dreamweir_replay dreamweir_rpc dreamweir_telemetry CLI11::CLI11
  PRECOMPILED grpc)
