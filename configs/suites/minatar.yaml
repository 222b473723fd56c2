# MinAtar, on a laptop's CPU. Needs minatar.
name: minatar
seed: 0
env: {id: "gymnasium:MinAtar/Breakout-v1", flatten: true, max_episode_steps: 2000}
agent:
  dreamer_v3:
    size: 1m
    deter: 128
    latents: 8
    classes: 8
    bins: 63
    layers: {encoder: 2, decoder: 2, actor: 2, critic: 2}
    loss_scales: {reconstruction: 5}
    imagination_horizon: 10
    entropy_scale: 0.003
    optimizer: {learning_rate: 1e-3, warmup: 50}
actors: {count: 1, envs: 16}
replay: {capacity: 256MiB, ratio: 16}
learners: {batch_size: 16, sequence_length: 16}
evaluation: {every_env_steps: 10000, episodes: 30}
stop: {env_steps: 100000}
