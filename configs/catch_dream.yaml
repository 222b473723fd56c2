# An agent learns Catch inside a diffusion model's dream of it, and never from a real row.
name: catch_dream
env: {id: Catch-v0, kwargs: {size: 16}}
agent:
  diamond:
    widths: [8, 16]
    memory_size: 64
    entropy_scale: 0.02
    optimizer: {learning_rate: 1e-3, warmup: 20, clip_norm: 1}
actors: {count: 1, envs: 8}
replay: {capacity: 64MiB, ratio: 16, prefill: 2000}
learners: {batch_size: 32, sequence_length: 8}
dream:
  diffusion:
    context_frames: 1
    predicted_frames: 1
    denoiser:
      network: {widths: [16, 16, 32], depths: [1], condition: 32}
      sampler: {steps: 1}
      optimizer: {learning_rate: 3e-3}
    reward_end:
      network: {widths: [8, 16, 16], depths: [1], condition: 16}
      memory_size: 64
      optimizer: {learning_rate: 1e-3, clip_norm: 1}
  ratio: 50
  pretrain_updates: 1000
  video_every_updates: 500
  keys: left none right
  actors: {envs: 32, chunk_length: 8}
  learners: {batch_size: 32, sequence_length: 3}
evaluation: {every_updates: 50, episodes: 200, envs: 200}
stop: {env_steps: 10000, eval_return: 0.9}
