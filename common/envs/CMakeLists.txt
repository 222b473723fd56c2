# Apart from the remote ones, so that the algorithms can use them without linking gRPC.
dreamweir_library(
  builtin_envs
  SOURCES builtin/acrobot.cc builtin/canvas.cc builtin/cart_pole.cc builtin/catch.cc
          builtin/deep_sea.cc builtin/mountain_car.cc builtin/options.cc builtin/pendulum.cc
          builtin/recall.cc builtin/registry.cc builtin/simulation.cc
  LINKS dreamweir_config)
dreamweir_library(
  envs
  SOURCES make_env.cc parallel_env.cc remote/grpc_session.cc remote/python_command.cc remote/python_session.cc
          remote/remote_env.cc
  LINKS dreamweir_builtin_envs dreamweir_rpc
  PRECOMPILED grpc)
