# A dream that makes dozens of updates a second.
name: tiny_dream
env: {id: Catch-v0, kwargs: {size: 8}}
agent:
  diamond: {widths: [4], memory_size: 6}
actors: {envs: 2, chunk_length: 4}
replay: {capacity: 16MiB, ratio: 1, prefill: 100}
learners: {batch_size: 4, sequence_length: 6}
dream:
  diffusion:
    context_frames: 2
    denoiser:
      network: {widths: [4, 4], depths: [1], condition: 4}
      sampler: {steps: 2}
    reward_end:
      network: {widths: [4, 4], depths: [1], condition: 4}
      memory_size: 6
  ratio: 3
  pretrain_updates: 3
  video_every_updates: 2
  keys: left none right
  actors: {envs: 4, chunk_length: 6}
  learners: {batch_size: 4, sequence_length: 2}
evaluation: {episodes: 2, video_format: gif}
