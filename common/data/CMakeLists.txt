dreamweir_library(
  data
  SOURCES array.cc array_proto.cc checkpoints.cc dataset.cc dreamer_files.cc npy.cc
          run_directory.cc safetensors.cc space.cc space_proto.cc spawns.cc weights.cc
  LINKS dreamweir_base dreamweir_messages absl::check nlohmann_json::nlohmann_json
  PRECOMPILED grpc)
target_link_libraries(dreamweir_data PRIVATE ${ZIP_LIBRARY})
target_include_directories(dreamweir_data SYSTEM PRIVATE ${ZIP_INCLUDE_DIR})
