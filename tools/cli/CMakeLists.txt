dreamweir_library(
  command_line
  SOURCES command.cc
  LINKS dreamweir_envs dreamweir_rpc CLI11::CLI11
  PRECOMPILED grpc)
file(GLOB commands CONFIGURE_DEPENDS commands/*.cc)
dreamweir_library(
  commands
  SOURCES ${commands} connection.cc dataset_writer.cc display.cc local_experiment.cc
          own_coordinator.cc run_copy.cc sweep/plan.cc sweep/record.cc sweep/runs.cc target.cc
  LINKS dreamweir_command_line dreamweir_encoders dreamweir_replay_speed
  PRECOMPILED grpc)
# Most of a batch's time goes to CLI11's header.
set_target_properties(dreamweir_commands PROPERTIES UNITY_BUILD_BATCH_SIZE 12)
dreamweir_program(
  dreamweir
  SOURCES main.cc
  LINKS dreamweir_commands
  PRECOMPILED grpc)
