# IMPALA on Atari, with its ResNet, for 200 million frames. For a GPU and many cores. Needs ale-py.
name: atari_impala
env:
  id: gymnasium:ALE/Breakout-v5
  kwargs: {frameskip: 1, repeat_action_probability: 0, max_num_frames_per_episode: 108000}
  action_repeat: 4
  max_pool: true
  noops: 30
  image_size: [84, 84]
  grey: true
  life_loss: true
agent:
  impala:
    network: {image_network: impala, frame_stack: 4, head_layers: 0}
    rewards: {clip: 1, normalize: false}
    # The published norm of 40 is of a sum over a batch's 640 steps, and this one of their mean.
    optimizer: {learning_rate: 6e-4, clip_norm: 0.0625}
    entropy_scale: 0.01
actors: {count: 16, envs: 4, chunk_length: 20}
replay: {capacity: 4GiB}
learners: {batch_size: 32, sequence_length: 20}
evaluation: {every_env_steps: 1000000, greedy: false}
stop: {env_steps: 50000000}
