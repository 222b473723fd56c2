dreamweir_library(
  bench
  SOURCES learner_speed.cc synthetic_batch.cc
  LINKS dreamweir_agents
  PRECOMPILED torch)
