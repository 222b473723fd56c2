# PPO on Atari, with the Nature network and the settings of its paper. For a GPU. Needs ale-py.
name: atari_ppo
env:
  id: gymnasium:ALE/Breakout-v5
  kwargs: {frameskip: 1, repeat_action_probability: 0, max_num_frames_per_episode: 108000}
  action_repeat: 4
  max_pool: true
  noops: 30
  image_size: [84, 84]
  grey: true
  life_loss: true
  fire_reset: true
agent:
  ppo:
    network: {frame_stack: 4, head_layers: 0}
    rewards: {sign: true, normalize: false}
    optimizer: {learning_rate: 2.5e-4}
    discount: 0.99
    epochs: 4
    minibatches: 4
    clip: 0.1
    entropy_scale: 0.01
actors: {count: 2, envs: 4, chunk_length: 128}
learners: {batch_size: 8, sequence_length: 128}
evaluation: {every_env_steps: 500000, greedy: false}
stop: {env_steps: 10000000}
