dreamweir_library(
  agents
  SOURCES appraiser.cc exploration.cc player.cc registry.cc rehearsal.cc synthetic_batch.cc transitions.cc updater.cc
          dreamer/block_rssm.cc dreamer/decoder.cc dreamer/dense_rssm.cc dreamer/imagination.cc
          dreamer/latents.cc dreamer/losses.cc dreamer/model.cc dreamer/optimizer.cc
          dreamer/planner.cc dreamer/policy.cc dreamer/predictor.cc dreamer/recipe.cc
          dreamer/trainer.cc dreamer/world_model.cc
          evaluation/evaluation.cc evaluation/model_judge.cc evaluation/recorders.cc
          model_free/actor_critic.cc model_free/advantages.cc model_free/diamond.cc
          model_free/dual_policy.cc model_free/impala.cc model_free/inputs.cc
          model_free/optimizer.cc model_free/option_critic.cc model_free/pixel_control.cc
          model_free/policy.cc model_free/ppo.cc model_free/q_learning.cc model_free/r2d2.cc
          model_free/scaling.cc model_free/torso.cc model_free/trainer.cc
          retrieval/agent.cc retrieval/memory.cc retrieval/model.cc retrieval/trainer.cc
          retrieval/votes.cc
  LINKS dreamweir_nn dreamweir_envs dreamweir_video
  PRECOMPILED torch)
