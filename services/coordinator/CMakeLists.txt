dreamweir_library(
  coordinator
  SOURCES coordinator.cc crew.cc experiment.cc experiment_service.cc launchers.cc log_reader.cc
          record.cc
  LINKS dreamweir_envs dreamweir_rpc dreamweir_telemetry
  PRECOMPILED grpc)
dreamweir_program(
  dreamweir-coordinator
  SOURCES main.cc
  LINKS dreamweir_coordinator CLI11::CLI11
  PRECOMPILED grpc)
