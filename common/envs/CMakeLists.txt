dreamweir_library(
  envs
  SOURCES acrobot.cc canvas.cc cart_pole.cc catch.cc deep_sea.cc mountain_car.cc options.cc pendulum.cc recall.cc
          registry.cc simulation.cc
  LINKS dreamweir_config dreamweir_data)
