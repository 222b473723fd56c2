# R2D2 on Atari, with the settings of its paper, for billions of frames. For a cluster. Needs ale-py.
name: atari_r2d2
env:
  id: gymnasium:ALE/Breakout-v5
  kwargs: {frameskip: 1, repeat_action_probability: 0, max_num_frames_per_episode: 108000}
  action_repeat: 4
  max_pool: true
  noops: 30
  image_size: [84, 84]
  grey: true
agent:
  r2d2:
    network: {frame_stack: 4, memory_size: 512, width: 512, activation: relu}
    rewards: {normalize: false}
    # The published eps of 1e-3 and norm of 80 are of a sum over 80 steps, and these of their mean.
    optimizer: {learning_rate: 1e-4, eps: 1.25e-5, clip_norm: 1}
    anneal: false
    discount: 0.997
    burn_in: 40
    state_interval: 40
    target_interval: 2500
actors: {count: 32, envs: 8}
replay: {capacity: 16GiB, ratio: 2, prefill: 200000}
learners: {batch_size: 64, sequence_length: 80}
evaluation: {every_env_steps: 5000000, greedy: false}
stop: {env_steps: 2500000000}
