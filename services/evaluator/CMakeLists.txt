dreamweir_program(
  dreamweir-evaluator
  SOURCES main.cc
  LINKS dreamweir_agents dreamweir_clients
  PRECOMPILED torch)
