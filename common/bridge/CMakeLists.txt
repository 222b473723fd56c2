dreamweir_library(
  bridge
  SOURCES environments.cc python_server.cc remote_env.cc session.cc
  LINKS dreamweir_envs dreamweir_rpc
  PRECOMPILED grpc)
