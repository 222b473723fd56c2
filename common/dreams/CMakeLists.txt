dreamweir_library(
  dreams
  SOURCES dream.cc registry.cc rollout.cc diffusion/denoiser.cc diffusion/model.cc
          diffusion/reward_end.cc diffusion/sampler.cc diffusion/trainer.cc diffusion/unet.cc
          diffusion/world_model.cc retrieval/world_model.cc
  LINKS dreamweir_agents dreamweir_video
  PRECOMPILED torch)
target_sources(dreamweir_rules PRIVATE rules.cc diffusion/rules.cc)
