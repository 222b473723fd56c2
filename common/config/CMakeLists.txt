dreamweir_library(
  config
  SOURCES agent_rules.cc checks/annealing.cc checks/budget.cc checks/validation.cc
          chosen_settings.cc command_line.cc
          env_settings.cc experiment.cc loop_plan.cc presets.cc resources/gpus.cc resources/memory.cc
          resources/speed.cc
          schema/free_form.cc schema/reference.cc schema/scalars.cc schema/schema.cc
          stored/migration.cc stored/resuming.cc stored/saved_model.cc stored/stored_settings.cc
          yaml/reader.cc yaml/writer.cc yaml/yaml_text.cc
  LINKS dreamweir_run
  PRECOMPILED grpc)
set_source_files_properties(resources/gpus.cc checks/validation.cc
                            PROPERTIES COMPILE_DEFINITIONS DREAMWEIR_CUDA=$<BOOL:${DREAMWEIR_CUDA}>)
target_link_libraries(dreamweir_config PRIVATE yaml-cpp::yaml-cpp)
