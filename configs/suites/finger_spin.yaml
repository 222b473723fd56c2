# DeepMind Control from the state, with the settings of DreamerV3's published curves, but for the
# model, which there was the 12m one. Needs dm-control and shimmy.
name: finger_spin
seed: 0
env: {id: "gymnasium:dm_control/finger-spin-v0", action_repeat: 2}
agent:
  dreamer_v3: {size: 1m}
actors: {count: 1, envs: 16, chunk_length: 16}
replay: {capacity: 256MiB, ratio: 512, prefill: 1040}
learners: {batch_size: 16, sequence_length: 64}
evaluation: {every_env_steps: 2500, episodes: 4}
stop: {env_steps: 25000}
