# PPO on a small Gymnasium environment, with no goal or schedule: a start for one of your own.
name: acrobot
seed: 0
env: {id: "gymnasium:Acrobot-v1"}
agent:
  ppo:
    network: {width: 64, layers: 0, head_layers: 2, memory: none}
    optimizer: {learning_rate: 1e-3}
    epochs: 10
actors: {count: 1, envs: 8}
learners: {batch_size: 8, sequence_length: 64}
evaluation: {every_env_steps: 10000, episodes: 10}
stop: {env_steps: 50000}
