# DreamerV3 balances a pole, on a laptop's CPU.
name: cartpole
seed: 0
env: {id: CartPole-v1}
agent:
  dreamer_v3:
    size: 1m
    deter: 128
    latents: 8
    classes: 8
    bins: 63
    layers: {encoder: 2, decoder: 2, actor: 2, critic: 2}
    loss_scales: {reconstruction: 10}
    optimizer: {learning_rate: 1e-3, warmup: 50}
actors: {count: 2, envs: 5}
replay: {shards: 2, capacity: 256MiB, ratio: 51.2, prefill: 1000}
learners: {count: 1, batch_size: 16, sequence_length: 16}
evaluation: {every_env_steps: 1000, episodes: 30}
stop: {env_steps: 30000, eval_return: 475}
