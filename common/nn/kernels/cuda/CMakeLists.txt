# launch.cu for the CPU. The shim's macros must reach no other file.
dreamweir_library(
  host_launch
  SOURCES cuda_shim.cc launch_on_host.cc
  LINKS dreamweir_base torch)
set_target_properties(dreamweir_host_launch PROPERTIES UNITY_BUILD OFF)

# What differs with CUDA. The rest of this folder is part of dreamweir_nn in every build.
if(DREAMWEIR_CUDA)
  if(NOT TARGET torch_cuda)
    message(FATAL_ERROR "DREAMWEIR_CUDA is on, but the LibTorch in ${Torch_DIR} has no CUDA")
  endif()
  find_package(CUDAToolkit REQUIRED)
  find_path(NCCL_INCLUDE_DIR nccl.h REQUIRED HINTS ${TORCH_INSTALL_PREFIX}/../nvidia/nccl/include)
  dreamweir_library(
    gpu_runtime
    SOURCES launch.cu runtime_cuda.cc
    LINKS dreamweir_host_launch CUDA::cudart)
  target_include_directories(dreamweir_gpu_runtime SYSTEM PRIVATE ${NCCL_INCLUDE_DIR})
  target_compile_options(dreamweir_gpu_runtime
                         PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr>)
else()
  dreamweir_library(
    gpu_runtime
    SOURCES fake/accesses.cc fake/device.cc fake/memory.cc fake/nccl.cc fake/operators.cc fake/runtime.cc
    LINKS dreamweir_host_launch OpenMP::OpenMP_CXX protobuf::libprotobuf
    PRECOMPILED torch)
  target_include_directories(dreamweir_gpu_runtime PRIVATE ../../distributed/gloo_declarations)
  set_source_files_properties(fake/nccl.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endif()
