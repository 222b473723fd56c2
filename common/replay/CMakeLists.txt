dreamweir_library(
  replay
  SOURCES stream.cc table.cc
  LINKS dreamweir_data
  PRECOMPILED grpc)
