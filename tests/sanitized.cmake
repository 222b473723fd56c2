# With DREAMWEIR_SANITIZE, these are all that is built: replay's tests, and under ASan also the
# readers' and the fuzzer.
set(sources common/replay/journal_test.cc common/replay/model_test.cc common/replay/table_test.cc
            common/replay/resharding_test.cc support/basics.cc support/replay.cc)
if(DREAMWEIR_SANITIZE STREQUAL thread)
  list(APPEND sources support/tsan_mutex.cc)
else()
  list(APPEND sources common/formats/weights_test.cc fuzz/readers.cc fuzz/readers_test.cc)
  dreamweir_program(
    fuzzer
    SOURCES tests/fuzz/fuzzer.cc tests/fuzz/readers.cc
    LINKS dreamweir_config dreamweir_replay
    PRECOMPILED grpc)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif()
list(TRANSFORM sources PREPEND tests/)
dreamweir_program(
  sanitized_tests
  SOURCES ${sources}
  LINKS dreamweir_config dreamweir_replay gRPC::grpc++ GTest::gmock GTest::gtest_main
  PRECOMPILED grpc)
target_compile_definitions(sanitized_tests PRIVATE DREAMWEIR_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

if(DREAMWEIR_SANITIZE STREQUAL thread)
  set(LOCK 5Mutex4lockEv)
  set(UNLOCK 5Mutex6unlockEv)
  set(RELEASE 19ReleasableMutexLock7ReleaseEv)
  foreach(call LOCK UNLOCK RELEASE)
    set(symbol _ZN4absl12lts_${absl_VERSION}${${call}})
    set_property(SOURCE tests/support/tsan_mutex.cc APPEND
                 PROPERTY COMPILE_DEFINITIONS DREAMWEIR_${call}="${symbol}")
    target_link_options(sanitized_tests PRIVATE LINKER:--wrap=${symbol})
  endforeach()
endif()
