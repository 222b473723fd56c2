# IMPALA balances a pole.
name: cartpole_impala
seed: 0
env: {id: CartPole-v1}
agent:
  impala:
    network: {width: 64, layers: 1, memory: none}
    optimizer: {learning_rate: 1e-3}
    rewards: {scale: 0.1}
actors: {count: 1, envs: 16, chunk_length: 16}
learners: {batch_size: 16, sequence_length: 16}
evaluation: {every_env_steps: 10000, episodes: 30}
stop: {env_steps: 2000000, eval_return: 475}
