# dreamweir_library(NAME SOURCES ... [LINKS ...] [PRECOMPILED grpc|torch]) makes dreamweir_NAME.
function(dreamweir_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" PRECOMPILED "SOURCES;LINKS")
  add_library(dreamweir_${name} STATIC ${arg_SOURCES})
  target_link_libraries(dreamweir_${name} PUBLIC ${arg_LINKS})
  dreamweir_precompile(dreamweir_${name} ${arg_PRECOMPILED})
endfunction()

# dreamweir_program(NAME SOURCES ... [LINKS ...] [PRECOMPILED grpc|torch]) makes bin/NAME.
function(dreamweir_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" PRECOMPILED "SOURCES;LINKS")
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ${arg_LINKS})
  dreamweir_precompile(${name} ${arg_PRECOMPILED})
endfunction()

function(dreamweir_precompile target)
  if(ARGN)
    target_precompile_headers(${target} REUSE_FROM precompiled_${ARGN})
  endif()
endfunction()

# The headers that take seconds to parse are compiled once, with the flags of all that use them.
function(dreamweir_precompiled_header name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "HEADERS;LINKS")
  file(CONFIGURE OUTPUT precompiled_${name}.cc CONTENT "")
  add_library(precompiled_${name} OBJECT ${PROJECT_BINARY_DIR}/precompiled_${name}.cc)
  target_link_libraries(precompiled_${name} PRIVATE Threads::Threads spdlog::spdlog ${arg_LINKS})
  target_precompile_headers(
    precompiled_${name} PRIVATE <absl/status/statusor.h> <absl/strings/str_cat.h>
    <absl/strings/str_format.h> <absl/synchronization/mutex.h> <filesystem> <spdlog/spdlog.h>
    <thread> ${arg_HEADERS})
endfunction()

dreamweir_precompiled_header(
  grpc
  HEADERS <google/protobuf/message.h> <google/protobuf/struct.pb.h> <grpcpp/grpcpp.h>
          <nlohmann/json.hpp>
  LINKS gRPC::grpc++ protobuf::libprotobuf)
dreamweir_precompiled_header(
  torch
  HEADERS <google/protobuf/message.h> <torch/autograd.h> <torch/types.h>
  LINKS torch OpenMP::OpenMP_CXX protobuf::libprotobuf)
