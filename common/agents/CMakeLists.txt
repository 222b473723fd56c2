# An agent's folder is found without being listed. Files whose names end in rules.cc need no
# LibTorch, and belong to dreamweir_rules.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
file(GLOB_RECURSE rules CONFIGURE_DEPENDS *rules.cc)
list(REMOVE_ITEM sources ${rules})

dreamweir_library(
  rules
  SOURCES ${rules}
  LINKS dreamweir_config
  PRECOMPILED grpc)
target_link_libraries(dreamweir_config INTERFACE dreamweir_rules)

dreamweir_library(
  agents
  SOURCES ${sources}
  LINKS dreamweir_rl dreamweir_builtin_envs
  PRECOMPILED torch)
if(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  # Some loops that AVX2 can vectorize, the portable build of the same kernel cannot.
  set_source_files_properties(model_free/fused_learner.cc PROPERTIES COMPILE_OPTIONS -Wno-pass-failed)
endif()
