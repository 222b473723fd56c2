add_subdirectory(kernels/cuda)

set(kernels
    kernels/cpu/bfloat16_product.cc
    kernels/cpu/gru.cc kernels/cpu/images/image_engine.cc kernels/cpu/images/image_kernels.cc
    kernels/cpu/images/pool.cc kernels/cpu/images/winograd.cc kernels/cpu/layer.cc
    kernels/cpu/mlp_pass.cc kernels/cpu/policy_pass.cc
    kernels/cpu/norm.cc kernels/cpu/one_hot.cc kernels/cpu/optimizers.cc kernels/cpu/policy_loss.cc
    kernels/cpu/product.cc kernels/cpu/recurrent_core.cc kernels/cpu/two_hot.cc)
dreamweir_library(
  nn
  SOURCES ${kernels} kernels/cpu/scan.cc kernels/autograd.cc kernels/dispatch.cc core/device.cc
          core/noise.cc core/parameters.cc core/snapshot.cc core/streams.cc core/tensors.cc
          distributed/gradient_averager.cc distributed/process_group.cc
          distributions/action_codec.cc distributions/action_head.cc distributions/categorical.cc
          distributions/two_hot.cc graphs/captured_function.cc graphs/interpreter.cc
          graphs/recording.cc graphs/trace.cc
          layers/convolution.cc layers/encoder.cc layers/image_networks.cc layers/layer.cc
          layers/loop.cc layers/user_module.cc
          layers/recurrent_core.cc layers/rssm_core.cc layers/transposed_decoder.cc optim/adam.cc
          optim/laprop.cc pytorch_compat/image_engine.cc pytorch_compat/modules.cc
          kernels/cuda/checks.cc kernels/cuda/laprop.cc kernels/cuda/launch.cc
          kernels/cuda/norms.cc kernels/cuda/operations.cc kernels/cuda/products.cc
          kernels/cuda/recurrent_core.cc kernels/cuda/scan.cc
  LINKS dreamweir_formats dreamweir_gpu_runtime torch OpenMP::OpenMP_CXX
  PRECOMPILED torch)
# No symbol refers to it, so each program takes the object itself.
add_library(torch_version OBJECT core/torch_version.cc)
target_link_libraries(torch_version PRIVATE dreamweir_base torch)
target_link_libraries(dreamweir_nn INTERFACE $<TARGET_OBJECTS:torch_version> ${CMAKE_DL_LIBS})
target_include_directories(dreamweir_nn PRIVATE distributed/gloo_declarations)
# It defines a macro for LibTorch's headers.
set_source_files_properties(distributed/process_group.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
if(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  # Some loops that AVX2 can vectorize, the portable build of the same kernel cannot.
  set_source_files_properties(${kernels} PROPERTIES COMPILE_OPTIONS -Wno-pass-failed)
  # A square root that may set errno is not vectorized.
  set_source_files_properties(
    kernels/cpu/optimizers.cc PROPERTIES COMPILE_OPTIONS "-Wno-pass-failed;-fno-math-errno"
                                         SKIP_PRECOMPILE_HEADERS ON)
else()
  set_source_files_properties(
    ${kernels} PROPERTIES COMPILE_OPTIONS "-O3;-fno-math-errno;-fno-trapping-math;-Wno-psabi"
                          SKIP_PRECOMPILE_HEADERS ON)
endif()
