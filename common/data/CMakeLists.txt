dreamweir_library(
  data
  SOURCES array.cc array_proto.cc checkpoints.cc run_directory.cc safetensors.cc space.cc weights.cc
  LINKS dreamweir_base dreamweir_messages absl::check nlohmann_json::nlohmann_json
  PRECOMPILED grpc)
