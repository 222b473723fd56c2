dreamweir_library(
  rpc
  SOURCES credentials.cc link.cc transport.cc
  LINKS dreamweir_base dreamweir_services gRPC::grpc++_reflection
  PRECOMPILED grpc)
