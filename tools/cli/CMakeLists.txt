dreamweir_library(
  options
  SOURCES options.cc
  LINKS dreamweir_base CLI11::CLI11)
target_compile_definitions(dreamweir_options PRIVATE DREAMWEIR_VERSION="${PROJECT_VERSION}")
dreamweir_program(
  dreamweir
  SOURCES display.cc main.cc remote.cc connection.cc train.cc
  LINKS dreamweir_envs dreamweir_options dreamweir_rpc dreamweir_telemetry
  PRECOMPILED grpc)
dreamweir_program(
  dreamweir-model
  SOURCES doctor.cc evaluate.cc model_main.cc
  LINKS dreamweir_bench dreamweir_options dreamweir_telemetry
  PRECOMPILED torch)
