# DeepMind Control from the state, with the official DreamerV3's settings for it. For a GPU. Needs
# dm-control and shimmy.
name: finger_spin
env: {id: "gymnasium:dm_control/finger-spin-v0"}
agent:
  dreamer_v3: {size: 1m}
actors: {envs: 16}
replay: {ratio: 1024}
evaluation: {every_env_steps: 50000, episodes: 4}
stop: {env_steps: 1100000}
