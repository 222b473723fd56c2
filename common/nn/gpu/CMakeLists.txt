# The only files that need CUDA. The rest of this folder is part of dreamweir_nn in every build.
if(DREAMWEIR_CUDA)
  if(NOT TARGET torch_cuda)
    message(FATAL_ERROR "DREAMWEIR_CUDA is on, but the LibTorch in ${Torch_DIR} has no CUDA")
  endif()
  find_package(CUDAToolkit REQUIRED)
  find_path(NCCL_INCLUDE_DIR nccl.h REQUIRED HINTS ${TORCH_INSTALL_PREFIX}/../nvidia/nccl/include)
  dreamweir_library(
    gpu_runtime
    SOURCES launch.cu runtime_cuda.cc
    LINKS dreamweir_base torch CUDA::cudart)
  target_include_directories(dreamweir_gpu_runtime SYSTEM PRIVATE ${NCCL_INCLUDE_DIR})
  target_compile_options(dreamweir_gpu_runtime
                         PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr>)
else()
  dreamweir_library(
    gpu_runtime
    SOURCES runtime_absent.cc
    LINKS dreamweir_base torch)
endif()
