dreamweir_library(
  telemetry
  SOURCES metrics.cc scalar_log.cc summary.cc
  LINKS dreamweir_data prometheus-cpp::pull
  PRECOMPILED grpc)
