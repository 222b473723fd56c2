# PPO remembers a cue for 20 steps. With agent.ppo.network.memory=none it can only guess.
name: recall_ppo
seed: 0
env: {id: Recall-v0}
agent:
  ppo:
    network: {width: 32, layers: 1, memory: lstm, memory_size: 32}
    optimizer: {learning_rate: 3e-3}
actors: {count: 1, envs: 32, chunk_length: 64}
learners: {batch_size: 32, sequence_length: 64}
evaluation: {every_env_steps: 20000, episodes: 100}
stop: {env_steps: 2000000, eval_return: 0.9}
