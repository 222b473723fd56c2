dreamweir_library(
  config
  SOURCES annealing.cc budget.cc command_line.cc diamond.cc dreamer.cc experiment.cc
          free_form.cc gpus.cc loops.cc memory.cc migration.cc stored_settings.cc
          model_free.cc presets.cc reader.cc reference.cc resuming.cc scalars.cc schema.cc validation.cc
          world_models.cc writer.cc yaml_text.cc
  LINKS dreamweir_data
  PRECOMPILED grpc)
set_source_files_properties(memory.cc validation.cc
                            PROPERTIES COMPILE_DEFINITIONS DREAMWEIR_CUDA=$<BOOL:${DREAMWEIR_CUDA}>)
target_link_libraries(dreamweir_config PRIVATE yaml-cpp::yaml-cpp Iconv::Iconv)
