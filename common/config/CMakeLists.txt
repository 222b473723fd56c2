dreamweir_library(
  config
  SOURCES experiment.cc presets.cc reader.cc reference.cc scalars.cc schema.cc validation.cc
          writer.cc yaml_text.cc
  LINKS dreamweir_data
  PRECOMPILED grpc)
target_link_libraries(dreamweir_config PRIVATE yaml-cpp::yaml-cpp)
