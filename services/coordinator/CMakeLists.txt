set(revision ${CMAKE_CURRENT_BINARY_DIR}/revision.cc)
add_custom_target(
  find_revision
  COMMAND ${CMAKE_COMMAND} -DSOURCE=${PROJECT_SOURCE_DIR} -DOUTPUT=${revision} -P
          ${PROJECT_SOURCE_DIR}/cmake/revision.cmake
  BYPRODUCTS ${revision})
dreamweir_library(revision SOURCES ${revision})

dreamweir_library(
  pages
  SOURCES pages.cc
  LINKS dreamweir_base httplib::httplib anl)
dreamweir_library(
  coordinator
  SOURCES admission.cc coordinator.cc crew.cc experiment.cc experiment_service.cc launchers.cc
          ledger.cc log_reader.cc member.cc monitoring.cc provenance.cc record.cc run_files.cc
          runner.cc stall.cc store.cc teams.cc
          kubernetes/api.cc kubernetes/launcher.cc kubernetes/manifests.cc kubernetes/pods.cc
  LINKS dreamweir_bridge dreamweir_revision dreamweir_telemetry
  PRECOMPILED grpc)
target_link_libraries(dreamweir_coordinator PRIVATE CURL::libcurl SQLite3::SQLite3)
dreamweir_program(
  dreamweir-coordinator
  SOURCES main.cc
  LINKS dreamweir_coordinator dreamweir_pages CLI11::CLI11
  PRECOMPILED grpc)
