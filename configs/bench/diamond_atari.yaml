# DIAMOND's Atari denoiser by itself: 64x64 frames, 3 Euler steps, a batch of 32.
name: diamond_atari
env: {id: Catch-v0, kwargs: {size: 64}}
agent:
  diamond: {}
dream:
  diffusion:
    reward_end: {enabled: false}
  actors: {envs: 32}
