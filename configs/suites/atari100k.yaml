# Atari 100k: 400,000 frames, without sticky actions. For a GPU. Needs ale-py.
name: atari100k
env:
  id: gymnasium:ALE/Boxing-v5
  kwargs: {frameskip: 1, repeat_action_probability: 0, max_num_frames_per_episode: 108000}
  action_repeat: 4
  max_pool: true
  noops: 30
  image_size: [64, 64]
  resize: bilinear
agent:
  dreamer_v3: {size: 200m}
actors: {count: 1, envs: 1}
replay: {capacity: 4GiB, ratio: 256}
evaluation: {every_env_steps: 20000, episodes: 10, greedy: false, videos: 1}
stop: {env_steps: 100000}
