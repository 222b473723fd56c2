dreamweir_library(
  rpc
  SOURCES transport.cc
  LINKS dreamweir_base dreamweir_services gRPC::grpc++_reflection
  PRECOMPILED grpc)
