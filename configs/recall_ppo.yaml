# PPO remembers a cue for 20 steps. With agent.ppo.network.memory=none it can only guess.
name: recall_ppo
env: {id: Recall-v0}
agent:
  ppo:
    network: {memory: lstm}
evaluation: {every_env_steps: 10000, episodes: 100}
stop: {env_steps: 500000, eval_return: 0.9}
