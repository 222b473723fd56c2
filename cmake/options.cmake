option(DREAMWEIR_WERROR "Treat compiler warnings as errors" OFF)
option(DREAMWEIR_CUDA "Train on NVIDIA GPUs too; needs nvcc, and LibTorch with CUDA and NCCL" OFF)
set(DREAMWEIR_SANITIZE "" CACHE STRING "address or thread, for the tests of tests/sanitized.cmake")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
# Most of a file's time goes to its headers, in the compiler and in clang-tidy alike.
option(CMAKE_UNITY_BUILD "Compile a target's files eight at a time" ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

include_directories(${PROJECT_SOURCE_DIR})
set(cxx_options -Wall -Wextra -Wno-missing-field-initializers)
# libstdc++ comes first: pip's LibTorch exports a part of it, in which std::filesystem::remove_all crashes.
add_link_options(LINKER:--no-as-needed -lstdc++ LINKER:--as-needed)
if(DREAMWEIR_WERROR)
  list(APPEND cxx_options -Werror)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  list(
    APPEND
    cxx_options
    -fclang-abi-compat=17 # LibTorch is built by GCC, which mangles some templates the older way.
    "SHELL:-Xclang -fno-pch-timestamp" # Lets ccache reuse what was built on a precompiled header.
  )
endif()
if(DREAMWEIR_SANITIZE)
  set(sanitizers -fsanitize=thread)
  if(DREAMWEIR_SANITIZE STREQUAL address)
    set(sanitizers -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all)
  endif()
  # NDEBUG_SANITIZER keeps Abseil's containers laid out as in the libraries, which have no sanitizer.
  list(APPEND cxx_options ${sanitizers} -O1 -gline-tables-only -DNDEBUG_SANITIZER)
  add_link_options(${sanitizers})
endif()
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:${cxx_options}>")

if(DREAMWEIR_CUDA)
  set(CMAKE_CUDA_STANDARD 20)
  set(CMAKE_CUDA_RUNTIME_LIBRARY Shared) # The one that LibTorch uses.
  # Before LibTorch is found, which would hand nvcc a host compiler that it refuses.
  enable_language(CUDA)
endif()
