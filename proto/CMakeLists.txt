file(GLOB protos CONFIGURE_DEPENDS dreamweir/v1/*.proto)
foreach(source IN LISTS protos)
  cmake_path(GET source STEM name)
  set(stem ${CMAKE_CURRENT_BINARY_DIR}/dreamweir/v1/${name})
  add_custom_command(
    OUTPUT ${stem}.pb.h ${stem}.pb.cc ${stem}.grpc.pb.h ${stem}.grpc.pb.cc
    COMMAND protobuf::protoc -I ${CMAKE_CURRENT_SOURCE_DIR} --cpp_out=. --grpc_out=.
            --plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin> ${source}
    DEPENDS ${source})
  list(APPEND message_sources ${stem}.pb.cc)
  file(STRINGS ${source} services REGEX "^service ")
  if(services)
    list(APPEND service_sources ${stem}.grpc.pb.cc)
  endif()
endforeach()

# Messages apart from services, so that the algorithms can read a config without linking gRPC.
dreamweir_library(messages SOURCES ${message_sources} LINKS protobuf::libprotobuf PRECOMPILED grpc)
dreamweir_library(services SOURCES ${service_sources} LINKS dreamweir_messages gRPC::grpc++)
set_target_properties(dreamweir_messages PROPERTIES UNITY_BUILD OFF) # Their static names clash.
target_include_directories(dreamweir_messages SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_compile_options(dreamweir_messages PRIVATE -w)
target_compile_options(dreamweir_services PRIVATE -w)
