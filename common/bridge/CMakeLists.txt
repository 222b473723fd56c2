dreamweir_library(
  bridge
  SOURCES environments.cc grpc_session.cc python_session.cc remote_env.cc
  LINKS dreamweir_envs dreamweir_rpc
  PRECOMPILED grpc)
