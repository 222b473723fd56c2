dreamweir_library(
  agents
  SOURCES evaluation.cc player.cc registry.cc rehearsal.cc synthetic_batch.cc transitions.cc
          updater.cc dreamer_v3/decoder.cc dreamer_v3/encoder.cc
          dreamer_v3/imagination.cc dreamer_v3/losses.cc dreamer_v3/model.cc dreamer_v3/policy.cc
          dreamer_v3/rssm.cc dreamer_v3/trainer.cc dreamer_v3/world_model.cc
  LINKS dreamweir_nn dreamweir_envs
  PRECOMPILED torch)
