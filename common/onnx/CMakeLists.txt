dreamweir_library(
  onnx
  SOURCES builder.cc operation.cc policy_model.cc raw_spaces.cc supplied_noise.cc translate.cc
          translations/axes.cc translations/elements.cc translations/layers.cc translations/shapes.cc
  LINKS dreamweir_agents
  PRECOMPILED torch)
