# DIAMOND on Atari 100k. The networks have its sizes by default. For a GPU; needs ale-py.
name: diamond_atari100k
env:
  id: gymnasium:ALE/Boxing-v5
  kwargs: {frameskip: 1, repeat_action_probability: 0, max_num_frames_per_episode: 108000}
  action_repeat: 4
  max_pool: true
  noops: 30
  image_size: [64, 64]
  life_loss: true
agent:
  diamond: {rewards: {sign: true, normalize: false}}
actors: {count: 1, envs: 1}
# 4 updates of the model for each real step, each of 32 sequences of 18 steps.
replay: {ratio: 2304, prefill: 5000}
dream:
  diffusion: {reward_end: {signs: true}}
  horizon: 15
  ratio: 1920  # And 4 of the agent, each of 32 dreams of 15 steps.
  pretrain_updates: 10000
  prefill_worth: 1250  # 5,000 opening updates of the agent.
  final_phase: 5000  # 50 more epochs of 400 updates.
  video_every_updates: 20000
evaluation: {every_env_steps: 10000, episodes: 10, greedy: false, videos: 1}
stop: {env_steps: 100000}
