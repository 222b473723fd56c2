dreamweir_library(
  formats
  SOURCES dataset.cc dreamer_files.cc encoder_file.cc encoder_graph.cc npy.cc safetensors.cc
          spawns.cc weights.cc
  LINKS dreamweir_data
  PRECOMPILED grpc)
target_link_libraries(dreamweir_formats PRIVATE ${ZIP_LIBRARY})
target_include_directories(dreamweir_formats SYSTEM PRIVATE ${ZIP_INCLUDE_DIR})
