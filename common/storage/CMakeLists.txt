dreamweir_library(
  storage
  SOURCES mirror.cc object_folder.cc uploader.cc
  LINKS dreamweir_base nlohmann_json::nlohmann_json)
target_link_libraries(dreamweir_storage PRIVATE aws-cpp-sdk-core aws-cpp-sdk-s3 aws-cpp-sdk-transfer)
