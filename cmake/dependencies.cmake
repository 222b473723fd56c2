# Threads comes first: found later, it changes flags, and a second configure rebuilds everything.
set(THREADS_PREFER_PTHREAD_FLAG ON)
find_package(Threads REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)

foreach(package absl protobuf gRPC prometheus-cpp fmt spdlog yaml-cpp CLI11 nlohmann_json Crc32c
                zstd GTest httplib)
  find_package(${package} CONFIG REQUIRED)
endforeach()
find_package(AWSSDK CONFIG REQUIRED COMPONENTS s3 transfer)
find_package(CURL MODULE REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(GIF REQUIRED)
find_package(SQLite3 REQUIRED)
if(NOT TARGET SQLite3::SQLite3) # Its name before CMake 4.3.
  add_library(SQLite3::SQLite3 ALIAS SQLite::SQLite3)
endif()
# Its own CMake package demands programs that not every distribution installs.
find_library(ZIP_LIBRARY zip REQUIRED)
find_path(ZIP_INCLUDE_DIR zip.h REQUIRED)

# A LibTorch with CUDA turns this list into nvcc's flags. Without one it would look for a GPU.
set(TORCH_CUDA_ARCH_LIST
    "8.0 9.0+PTX"
    CACHE STRING "GPU architectures. Later GPUs compile the PTX when they load it.")
set(host_compiler ${CMAKE_CUDA_HOST_COMPILER})
find_package(Torch 2.10 CONFIG REQUIRED)
if(Torch_VERSION VERSION_GREATER_EQUAL 2.12)
  message(WARNING "Dreamweir is known to build with LibTorch 2.10 and 2.11, and this is ${Torch_VERSION}")
endif()
set(CMAKE_CUDA_HOST_COMPILER ${host_compiler}) # LibTorch replaces it with ours, if ours is clang.

# pip's LibTorch carries headers of other versions of protobuf and fmt, which must not be found first.
foreach(entry "protobuf::libprotobuf;google" "fmt::fmt;fmt")
  list(POP_FRONT entry target folder)
  get_target_property(directories ${target} INTERFACE_INCLUDE_DIRECTORIES)
  list(GET directories 0 ours)
  file(REAL_PATH ${ours}/${folder} ours)
  if(EXISTS ${TORCH_INSTALL_PREFIX}/include/${folder})
    file(REAL_PATH ${TORCH_INSTALL_PREFIX}/include/${folder} theirs)
    if(NOT theirs STREQUAL ours)
      file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/preferred)
      file(CREATE_LINK ${ours} ${PROJECT_BINARY_DIR}/preferred/${folder} SYMBOLIC)
      include_directories(BEFORE SYSTEM ${PROJECT_BINARY_DIR}/preferred)
    endif()
  endif()
endforeach()

# A compiler from conda searches its own prefix first, so a LibTorch there would lend its headers.
cmake_path(GET CMAKE_CXX_COMPILER PARENT_PATH compiler_directory)
file(REAL_PATH ${compiler_directory}/.. compiler_prefix)
if(EXISTS ${compiler_prefix}/include/ATen)
  file(REAL_PATH ${compiler_prefix}/include/ATen first)
  file(REAL_PATH ${TORCH_INSTALL_PREFIX}/include/ATen wanted)
  if(NOT first STREQUAL wanted)
    message(FATAL_ERROR "The compiler would take the headers of the LibTorch in ${compiler_prefix}, and not of that in "
                        "${TORCH_INSTALL_PREFIX}. Use an environment without one, as `make CUDA=pip` does.")
  endif()
endif()
