include(GoogleTest)
add_custom_target(tests)
set(fake_gpus 0)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

dreamweir_library(
  test_support
  SOURCES end_to_end/harness.cc support/basics.cc support/replay.cc
  LINKS dreamweir_worker GTest::gmock GTest::gtest_main
  PRECOMPILED grpc)
# From the tests' own directory, so that a copy of the tree works anywhere.
file(RELATIVE_PATH source ${CMAKE_CURRENT_BINARY_DIR} ${PROJECT_SOURCE_DIR})
target_compile_definitions(dreamweir_test_support PRIVATE DREAMWEIR_SOURCE_DIR="${source}")
dreamweir_library(
  tensor_test_support
  SOURCES support/tensors.cc
  LINKS dreamweir_dreams dreamweir_evaluation dreamweir_test_support
  PRECOMPILED torch)
set_target_properties(dreamweir_test_support dreamweir_tensor_test_support
                      PROPERTIES EXCLUDE_FROM_ALL ON)

# dreamweir_test(LABEL SOURCES ... LINKS ... PRECOMPILED ...) makes LABEL_tests, for `ctest -L LABEL`.
function(dreamweir_test label)
  dreamweir_program(${label}_tests ${ARGN})
  set_target_properties(${label}_tests PROPERTIES EXCLUDE_FROM_ALL ON)
  add_dependencies(tests ${label}_tests)
  gtest_discover_tests(
    ${label}_tests
    DISCOVERY_MODE PRE_TEST
    DISCOVERY_TIMEOUT 60
    PROPERTIES LABELS ${label} TIMEOUT 900 ENVIRONMENT DREAMWEIR_FAKE_GPUS=${fake_gpus})
endfunction()

dreamweir_test(
  common
  SOURCES common/base/files_test.cc common/base/text_test.cc common/base/watchdog_test.cc
          common/base/write_queue_test.cc common/envs/remote_env_test.cc
          common/worker/placement_test.cc
          common/config/agents_test.cc common/config/experiment_test.cc common/config/memory_test.cc
          common/config/env_settings_test.cc common/config/speed_test.cc
          common/config/chosen_settings_test.cc
          common/config/gpus_test.cc common/config/loop_plan_test.cc common/config/presets_test.cc
          common/run/best_model_test.cc common/run/episode_info_test.cc
          common/run/checkpoints_test.cc common/formats/weights_test.cc common/envs/envs_test.cc
          common/replay/journal_test.cc common/replay/model_test.cc common/replay/resharding_test.cc
          common/replay/table_test.cc
          common/rpc/peer_test.cc common/run/summary_test.cc fuzz/readers.cc
          fuzz/readers_test.cc
  LINKS dreamweir_test_support
  PRECOMPILED grpc)
dreamweir_test(
  services
  SOURCES services/coordinator/run_stats_test.cc services/coordinator/stall_test.cc
          services/coordinator/worker_supervisor_test.cc services/learner/hooks_test.cc
          services/learner/queue_batch_splitter_test.cc services/learner/stop_conditions_test.cc
          services/learner/rate_limiter_test.cc services/learner/publisher_test.cc
          services/learner/stale_rows_test.cc services/replay/shard_test.cc tools/command_test.cc
  LINKS dreamweir_commands dreamweir_coordinator dreamweir_learner_services dreamweir_shard
        dreamweir_test_support
  PRECOMPILED grpc)
dreamweir_test(
  algorithms
  SOURCES common/agents/action_masks_test.cc common/agents/fused_actor_critic_test.cc
          common/agents/dreamer_family_test.cc common/agents/dreamer_v3_test.cc
          common/evaluation/dream_metrics_test.cc common/evaluation/evaluation_test.cc
          common/agents/gpu_path_test.cc
          common/agents/retrieval_test.cc common/agents/world_models_test.cc
          common/agents/model_free_test.cc common/agents/policy_gradient_test.cc
          common/agents/r2d2_test.cc common/agents/ranks_test.cc
          common/agents/barlow_test.cc common/agents/sac_test.cc common/rl/transitions_test.cc
          common/nn/cuda_shim_test.cc common/dreams/dream_test.cc
          common/nn/actions_test.cc common/nn/device_test.cc
          common/nn/fused_test.cc common/nn/gradient_averager_test.cc common/rl/normalizer_test.cc
          services/actor/row_sink_test.cc
  LINKS dreamweir_actor dreamweir_shard dreamweir_tensor_test_support
  PRECOMPILED torch)
dreamweir_test(
  reference
  SOURCES reference/cases.cc reference/classic_control_test.cc reference/diamond_test.cc
          reference/dreamer_v3_test.cc reference/formulas_test.cc reference/model_free_test.cc
          reference/replay_test.cc reference/retrieval_test.cc reference/upstream_model.cc
  LINKS dreamweir_tensor_test_support
  PRECOMPILED torch)
dreamweir_test(
  end_to_end
  SOURCES end_to_end/agents_test.cc
          end_to_end/bad_input_test.cc end_to_end/devices_test.cc end_to_end/faults_test.cc
          end_to_end/manual_test.cc end_to_end/replay_test.cc end_to_end/serve_test.cc
          end_to_end/train_test.cc
  LINKS dreamweir_rpc dreamweir_test_support httplib::httplib anl
  PRECOMPILED grpc)
add_library(file_faults SHARED EXCLUDE_FROM_ALL support/file_faults.cc)
target_link_libraries(file_faults PRIVATE ${CMAKE_DL_LIBS})
add_library(other_torch SHARED EXCLUDE_FROM_ALL support/other_torch.cc)
dreamweir_program(
  policy_probe
  SOURCES support/policy_probe.cc
  LINKS dreamweir_envs dreamweir_onnx GTest::gmock
  PRECOMPILED torch)
set_target_properties(policy_probe PROPERTIES EXCLUDE_FROM_ALL ON)
add_dependencies(tests file_faults other_torch policy_probe)
set(fake_gpus 4) # A build with CUDA has none.
dreamweir_test(
  gpu
  SOURCES gpu/graphs_test.cc gpu/kernels_test.cc gpu/runs_test.cc gpu/updater_test.cc
  LINKS dreamweir_tensor_test_support
  PRECOMPILED torch)
if(DREAMWEIR_CUDA)
  find_package(CUDAToolkit REQUIRED)
  add_library(null_cuda SHARED EXCLUDE_FROM_ALL gpu/null_cuda/device.cc gpu/null_cuda/libraries.cc
                                                gpu/null_cuda/streams.cc)
  target_include_directories(null_cuda SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  # Whoever opens the driver by name then gets this. It is also preloaded into Python.
  set_target_properties(null_cuda PROPERTIES NO_SONAME ON)
  target_link_options(null_cuda PRIVATE LINKER:-soname,libcuda.so.1)
endif()
