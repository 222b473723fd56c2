dreamweir_library(
  telemetry
  SOURCES episode_log.cc metrics.cc saved_model.cc scalar_log.cc summary.cc
  LINKS dreamweir_config prometheus-cpp::pull
  PRECOMPILED grpc)
dreamweir_library(
  video
  SOURCES gif.cc mp4.cc picture.cc video.cc
  LINKS dreamweir_data absl::flat_hash_map GIF::GIF)
