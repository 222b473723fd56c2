cmake_minimum_required(VERSION 3.29)
file(STRINGS common/base/version.h version REGEX "kVersion =")
string(REGEX MATCH "[0-9.]+" version "${version}")
project(
  dreamweir
  VERSION ${version}
  LANGUAGES C CXX)

include(cmake/options.cmake)
include(cmake/dependencies.cmake)
include(cmake/targets.cmake)

add_subdirectory(proto)
# A folder may include only those before it. tools/lint/layers.py reads this list, and holds that.
foreach(folder base storage data formats run config telemetry video rpc replay envs encoders worker nn rl
               agents onnx dreams evaluation)
  add_subdirectory(common/${folder})
endforeach()
foreach(service coordinator replay actor learner evaluator)
  add_subdirectory(services/${service})
endforeach()
if(DREAMWEIR_SANITIZE)
  include(tests/sanitized.cmake)
  return()
endif()
foreach(tool bench/cpp cli model)
  add_subdirectory(tools/${tool})
endforeach()

include(cmake/install.cmake)

enable_testing()
add_subdirectory(tests)
