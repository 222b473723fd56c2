# PPO swings a pendulum up.
name: pendulum_ppo
seed: 0
env: {id: Pendulum-v1}
agent:
  ppo:
    network: {width: 64, layers: 0, head_layers: 2, memory: none}
    optimizer: {learning_rate: 1e-3}
    rewards: {scale: 0.1}
    discount: 0.95
    epochs: 10
    entropy_scale: 0
actors: {count: 1, envs: 32}
learners: {batch_size: 32, sequence_length: 32}
evaluation: {every_env_steps: 10000, episodes: 30}
stop: {env_steps: 2000000, eval_return: -250}
