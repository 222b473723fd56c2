add_subdirectory(gpu)

set(kernels
    fused/gru.cc fused/image_engine.cc fused/image_kernels.cc fused/layer.cc fused/memory.cc
    fused/norm.cc fused/one_hot.cc fused/optimizers.cc fused/policy_loss.cc fused/pool.cc fused/product.cc
    fused/two_hot.cc fused/winograd.cc)
dreamweir_library(
  nn
  SOURCES ${kernels} fused/autograd.cc fused/dispatch.cc fused/scan.cc action_codec.cc
          action_head.cc adam.cc captured_function.cc categorical.cc convolution.cc device.cc
          encoder.cc gradient_averager.cc image_engine.cc image_networks.cc normalizer.cc laprop.cc layer.cc memory.cc modules.cc
          noise.cc parameters.cc process_group.cc recording.cc returns.cc rssm_core.cc streams.cc
          tensors.cc transposed_decoder.cc two_hot.cc gpu/checks.cc gpu/laprop.cc gpu/launch.cc
          gpu/operations.cc
  LINKS dreamweir_data dreamweir_gpu_runtime torch OpenMP::OpenMP_CXX
  PRECOMPILED torch)
# No symbol refers to it, so each program takes the object itself.
add_library(torch_version OBJECT torch_version.cc)
target_link_libraries(torch_version PRIVATE dreamweir_base torch)
target_link_libraries(dreamweir_nn INTERFACE $<TARGET_OBJECTS:torch_version> ${CMAKE_DL_LIBS})
target_include_directories(dreamweir_nn PRIVATE gloo_declarations)
# It defines a macro for LibTorch's headers.
set_source_files_properties(process_group.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
if(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  # Some loops that AVX2 can vectorize, the portable build of the same kernel cannot.
  set_source_files_properties(${kernels} PROPERTIES COMPILE_OPTIONS -Wno-pass-failed)
else()
  set_source_files_properties(
    ${kernels} PROPERTIES COMPILE_OPTIONS "-O3;-fno-math-errno;-fno-trapping-math;-Wno-psabi"
                          SKIP_PRECOMPILE_HEADERS ON)
endif()
