set(revision ${CMAKE_CURRENT_BINARY_DIR}/revision.cc)
add_custom_target(
  find_revision
  COMMAND ${CMAKE_COMMAND} -DSOURCE=${PROJECT_SOURCE_DIR} -DOUTPUT=${revision} -P
          ${PROJECT_SOURCE_DIR}/cmake/revision.cmake
  BYPRODUCTS ${revision})
dreamweir_library(revision SOURCES ${revision})

dreamweir_library(
  pages
  SOURCES api/pages.cc
  LINKS dreamweir_base httplib::httplib anl)
dreamweir_library(
  coordinator
  SOURCES api/access.cc api/experiment_service.cc api/log_reader.cc api/monitoring.cc
          api/run_files.cc api/web_page.cc
          experiments/admission.cc experiments/coordinator.cc
          experiments/experiment.cc experiments/store_writer.cc experiments/provenance.cc
          experiments/run_stats.cc experiments/run_storage.cc experiments/runner.cc
          experiments/store.cc launchers/kubernetes/api.cc launchers/kubernetes/installation.cc
          launchers/kubernetes/launcher.cc launchers/kubernetes/manifests.cc
          launchers/kubernetes/pod_keeper.cc launchers/kubernetes/pods.cc
          launchers/kubernetes/resources.cc launchers/launcher.cc supervision/stall.cc
          supervision/worker_groups.cc supervision/worker_slot.cc supervision/worker_supervisor.cc
  LINKS dreamweir_encoders dreamweir_revision dreamweir_telemetry
  PRECOMPILED grpc)
target_link_libraries(dreamweir_coordinator PRIVATE CURL::libcurl SQLite3::SQLite3)
dreamweir_program(
  dreamweir-coordinator
  SOURCES main.cc
  LINKS dreamweir_coordinator dreamweir_pages CLI11::CLI11
  PRECOMPILED grpc)
