dreamweir_program(
  dreamweir-model
  SOURCES doctor.cc evaluate.cc export.cc main.cc
  LINKS dreamweir_model_speed dreamweir_options dreamweir_telemetry
  PRECOMPILED torch)
