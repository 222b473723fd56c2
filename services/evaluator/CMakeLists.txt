dreamweir_program(
  dreamweir-evaluator
  SOURCES main.cc
  LINKS dreamweir_evaluation dreamweir_worker
  PRECOMPILED torch)
