dreamweir_library(
  telemetry
  SOURCES episode_log.cc event_file.cc metrics.cc scalar_log.cc
  LINKS dreamweir_config prometheus-cpp::pull
  PRECOMPILED grpc)
