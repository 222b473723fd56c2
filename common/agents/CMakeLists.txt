dreamweir_library(
  agents
  SOURCES appraiser.cc evaluation/evaluation.cc evaluation/model_judge.cc evaluation/recorders.cc
          dreamer_v3/predictor.cc player.cc registry.cc rehearsal.cc synthetic_batch.cc transitions.cc
          updater.cc dreamer_v3/decoder.cc
          dreamer_v3/imagination.cc dreamer_v3/losses.cc dreamer_v3/model.cc dreamer_v3/policy.cc
          dreamer_v3/rssm.cc dreamer_v3/trainer.cc dreamer_v3/world_model.cc
          model_free/actor_critic.cc model_free/advantages.cc model_free/diamond.cc
          model_free/dual_policy.cc
          model_free/impala.cc model_free/inputs.cc model_free/optimizer.cc
          model_free/option_critic.cc model_free/pixel_control.cc model_free/policy.cc
          model_free/ppo.cc model_free/q_learning.cc model_free/r2d2.cc model_free/torso.cc
          model_free/trainer.cc
  LINKS dreamweir_nn dreamweir_envs dreamweir_video
  PRECOMPILED torch)
