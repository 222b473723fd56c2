dreamweir_library(
  data
  SOURCES array.cc array_proto.cc space.cc space_proto.cc user_encoder.cc
  LINKS dreamweir_base dreamweir_messages absl::check nlohmann_json::nlohmann_json
  PRECOMPILED grpc)
