dreamweir_library(
  actor
  SOURCES env_groups.cc live_dream.cc row_sink.cc
  LINKS dreamweir_worker dreamweir_dreams
  PRECOMPILED torch)
dreamweir_program(
  dreamweir-actor
  SOURCES main.cc
  LINKS dreamweir_actor
  PRECOMPILED torch)
