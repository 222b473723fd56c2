# DeepMind Control from the state, on a laptop's CPU. Needs dm-control and shimmy.
name: control_state
env: {id: "gymnasium:dm_control/cartpole-balance-v0", action_repeat: 2}
agent:
  dreamer_v3: {recipe: quick}
evaluation: {every_env_steps: 5000, episodes: 5}
stop: {env_steps: 25000}
