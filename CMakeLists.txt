cmake_minimum_required(VERSION 3.29)
project(
  dreamweir
  VERSION 0.1.0
  LANGUAGES C CXX)

include(cmake/options.cmake)
include(cmake/dependencies.cmake)
include(cmake/targets.cmake)

add_subdirectory(proto)
# A folder may include only those before it.
foreach(folder base data config telemetry rpc replay envs bridge clients nn agents dreams)
  add_subdirectory(common/${folder})
endforeach()
foreach(service coordinator replay actor learner evaluator)
  add_subdirectory(services/${service})
endforeach()
foreach(tool bench cli model)
  add_subdirectory(tools/${tool})
endforeach()

enable_testing()
add_subdirectory(tests)
