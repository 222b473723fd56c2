dreamweir_library(
  rl
  SOURCES advantages.cc normalizer.cc returns.cc transitions.cc
  LINKS dreamweir_nn
  PRECOMPILED torch)
