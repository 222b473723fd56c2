# For Lever-v0 of tests/python/odd_envs.py, whose rewards all have the same sign. Chance earns -70.
name: lever_dream
agent:
  diamond:
    widths: [8]
    memory_size: 32
    discount: 0.5
    optimizer: {learning_rate: 3e-3, warmup: 0, clip_norm: 1}
actors: {envs: 8}
replay: {capacity: 16MiB, ratio: 8, prefill: 1000}
learners: {batch_size: 32, sequence_length: 4, threads: 1}
dream:
  diffusion:
    context_frames: 1
    predicted_frames: 1
    denoiser:
      network: {widths: [8, 8], depths: [1], condition: 8}
      optimizer: {learning_rate: 5e-3, warmup: 0}
    reward_end:
      network: {widths: [8, 8], depths: [1], condition: 8}
      memory_size: 32
      optimizer: {learning_rate: 2e-3, warmup: 0, clip_norm: 1}
  horizon: 4
  ratio: 20
  pretrain_updates: 1000
  video_every_updates: 0
  actors: {envs: 32, chunk_length: 4}
  learners: {batch_size: 32, sequence_length: 2, threads: 1}
evaluation: {every_updates: 20, episodes: 20}
stop: {env_steps: 10000, eval_return: -35}
