# DeepMind Control from the state, on a laptop's CPU. Needs dm-control and shimmy.
# Published results hold each action for 2 frames; this small model needs the longer reach of 5.
name: control_state
seed: 0
env: {id: "gymnasium:dm_control/cartpole-balance-v0", action_repeat: 5}
agent:
  dreamer_v3:
    size: 1m
    deter: 128
    latents: 16
    classes: 8
    bins: 63
    discount_horizon: 50
    layers: {encoder: 2, decoder: 2, actor: 2, critic: 2}
    loss_scales: {reconstruction: 50}
    optimizer: {learning_rate: 1e-3, warmup: 50}
actors: {count: 1, envs: 4}
replay: {capacity: 256MiB, ratio: 48}
learners: {batch_size: 16, sequence_length: 16}
evaluation: {every_env_steps: 2000, episodes: 5}
stop: {env_steps: 20000}
