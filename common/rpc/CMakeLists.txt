dreamweir_library(
  rpc
  SOURCES credentials.cc link.cc owner_gate.cc transport.cc
  LINKS dreamweir_base dreamweir_services gRPC::grpc++_reflection
  PRECOMPILED grpc)
target_link_libraries(dreamweir_rpc PRIVATE OpenSSL::Crypto)
