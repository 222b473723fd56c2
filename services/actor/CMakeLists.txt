dreamweir_program(
  dreamweir-actor
  SOURCES main.cc
  LINKS dreamweir_agents dreamweir_clients
  PRECOMPILED torch)
