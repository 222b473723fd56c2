dreamweir_library(
  bench
  SOURCES learner_speed.cc
  LINKS dreamweir_agents
  PRECOMPILED torch)
