# Continuous actions: DreamerV3 swings a pendulum up.
name: pendulum
seed: 0
env: {id: Pendulum-v1}
agent:
  dreamer_v3:
    size: 1m
    deter: 128
    latents: 8
    classes: 8
    bins: 127
    discount_horizon: 50
    layers: {encoder: 2, decoder: 2, actor: 2, critic: 2}
    loss_scales: {reconstruction: 10}
    optimizer: {learning_rate: 1e-3, warmup: 50}
actors: {count: 2, envs: 5}
replay: {shards: 2, capacity: 256MiB, ratio: 64, prefill: 2000}
learners: {count: 1, batch_size: 16, sequence_length: 16}
evaluation: {every_env_steps: 1000, episodes: 50}
stop: {env_steps: 40000, eval_return: -250}
