set(revision ${CMAKE_CURRENT_BINARY_DIR}/revision.cc)
add_custom_target(
  find_revision
  COMMAND ${CMAKE_COMMAND} -DSOURCE=${PROJECT_SOURCE_DIR} -DOUTPUT=${revision} -P
          ${PROJECT_SOURCE_DIR}/cmake/revision.cmake
  BYPRODUCTS ${revision})
dreamweir_library(revision SOURCES ${revision})

dreamweir_library(
  coordinator
  SOURCES coordinator.cc crew.cc experiment.cc experiment_service.cc launchers.cc log_reader.cc
          provenance.cc record.cc run_files.cc
  LINKS dreamweir_bridge dreamweir_revision dreamweir_telemetry
  PRECOMPILED grpc)
dreamweir_program(
  dreamweir-coordinator
  SOURCES main.cc
  LINKS dreamweir_coordinator CLI11::CLI11
  PRECOMPILED grpc)
