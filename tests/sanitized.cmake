# With DREAMWEIR_SANITIZE, these are all that is built: replay's tests; under TSan also those of
# the learner's rate limiter and hooks; and under ASan also the readers' and the fuzzer.
set(sources common/replay/journal_test.cc common/replay/model_test.cc common/replay/table_test.cc
            common/replay/resharding_test.cc support/basics.cc support/replay.cc)
if(DREAMWEIR_SANITIZE STREQUAL thread)
  list(APPEND sources services/learner/hooks_test.cc services/learner/rate_limiter_test.cc
       support/tsan_mutex.cc)
  set(links dreamweir_learner_control)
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
  LINKS ${links} dreamweir_config dreamweir_replay gRPC::grpc++ GTest::gmock GTest::gtest_main
  PRECOMPILED grpc)
target_compile_definitions(sanitized_tests PRIVATE DREAMWEIR_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

if(DREAMWEIR_SANITIZE STREQUAL thread)
  set(LOCK 5Mutex4lockEv)
  set(UNLOCK 5Mutex6unlockEv)
  set(RELEASE 19ReleasableMutexLock7ReleaseEv)
  set(condition RKNS0_9ConditionENS0_24synchronization_internal13KernelTimeoutE)
  set(AWAIT 5Mutex11AwaitCommonE${condition})
  set(LOCK_WHEN 5Mutex14LockWhenCommonE${condition}b)
  foreach(call LOCK UNLOCK RELEASE AWAIT LOCK_WHEN)
    set(symbol _ZN4absl12lts_${absl_VERSION}${${call}})
    set_property(SOURCE tests/support/tsan_mutex.cc APPEND
                 PROPERTY COMPILE_DEFINITIONS DREAMWEIR_${call}="${symbol}")
    target_link_options(sanitized_tests PRIVATE LINKER:--wrap=${symbol})
  endforeach()
endif()
