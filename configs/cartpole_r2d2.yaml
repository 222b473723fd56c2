# R2D2 balances a pole.
name: cartpole_r2d2
seed: 0
env: {id: CartPole-v1}
agent:
  r2d2:
    network: {width: 64, layers: 1, memory_size: 64}
    optimizer: {learning_rate: 1e-3, eps: 1e-5}
    discount: 0.99
    burn_in: 4
    state_interval: 8
    whole_sequences: true
    target_interval: 100
actors: {count: 1, envs: 16}
replay: {capacity: 64MiB, prefill: 2000}
learners: {batch_size: 32, sequence_length: 16}
evaluation: {every_env_steps: 5000, episodes: 30}
stop: {env_steps: 1000000, eval_return: 475}
