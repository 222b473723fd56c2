# An explorer finds a reward that random play meets once in a million episodes.
name: deep_sea_dual_policy
env: {id: DeepSea-v0}
agent: dual_policy
evaluation: {every_env_steps: 10000, episodes: 1}
stop: {env_steps: 2000000, eval_return: 0.9}
