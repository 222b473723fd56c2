dreamweir_program(
  dreamweir-actor
  SOURCES live_dream.cc main.cc
  LINKS dreamweir_worker dreamweir_dreams
  PRECOMPILED torch)
