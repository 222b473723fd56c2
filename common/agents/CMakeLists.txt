dreamweir_library(
  agents
  SOURCES diamond/agent.cc dreamer/networks/block_rssm.cc dreamer/networks/decoder.cc
          dreamer/networks/dense_rssm.cc dreamer/networks/latents.cc dreamer/networks/model.cc
          dreamer/planner.cc dreamer/policy.cc dreamer/predictor.cc dreamer/recipe.cc
          dreamer/training/imagination.cc dreamer/training/losses.cc dreamer/training/optimizer.cc
          dreamer/training/trainer.cc dreamer/training/world_model.cc dual_policy/agent.cc
          impala/agent.cc model_free/actor_critic.cc model_free/inputs.cc model_free/optimizer.cc
          model_free/pixel_control.cc model_free/policy.cc model_free/scaling.cc model_free/torso.cc
          model_free/trainer.cc option_critic/agent.cc ppo/agent.cc r2d2/agent.cc r2d2/q_learning.cc
          registry.cc retrieval/agent.cc retrieval/memory.cc retrieval/model.cc retrieval/trainer.cc
          retrieval/votes.cc runtime/env_loop.cc runtime/exploration.cc
          runtime/initial_priorities.cc runtime/synthetic_batch.cc runtime/updater.cc
          runtime/warm_up.cc
  LINKS dreamweir_rl dreamweir_builtin_envs
  PRECOMPILED torch)
