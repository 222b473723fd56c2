# Threads comes first: found later, it changes flags, and a second configure rebuilds everything.
set(THREADS_PREFER_PTHREAD_FLAG ON)
find_package(Threads REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)

foreach(package absl protobuf gRPC prometheus-cpp spdlog yaml-cpp CLI11 nlohmann_json Crc32c GTest
                httplib Torch)
  find_package(${package} CONFIG REQUIRED)
endforeach()
