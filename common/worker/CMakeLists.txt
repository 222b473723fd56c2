dreamweir_library(
  worker
  SOURCES heartbeat.cc placement.cc weight_relay.cc weight_subscriber.cc worker.cc worker_storage.cc
  LINKS dreamweir_envs dreamweir_replay_client dreamweir_telemetry CLI11::CLI11
  PRECOMPILED grpc)
