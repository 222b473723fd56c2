# A recurrent option-critic balances a pole.
name: cartpole_option_critic
seed: 0
env: {id: CartPole-v1}
agent:
  option_critic:
    network: {width: 64, layers: 1, memory: gru, memory_size: 64}
    optimizer: {learning_rate: 1e-3}
    rewards: {scale: 0.1}
    options: 2
    deliberation_cost: 0.01
    entropy_scale: 0.001
actors: {count: 1, envs: 16, chunk_length: 16}
learners: {batch_size: 16, sequence_length: 16}
evaluation: {every_env_steps: 10000, episodes: 30}
stop: {env_steps: 2000000, eval_return: 475}
