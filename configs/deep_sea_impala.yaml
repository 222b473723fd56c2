# The same task and settings as deep_sea_dual_policy.yaml, without an explorer. It does not learn.
name: deep_sea_impala
seed: 0
env: {id: DeepSea-v0}
agent:
  impala:
    network: {width: 64, layers: 1, memory: none}
    optimizer: {learning_rate: 1e-3}
actors: {count: 1, envs: 16}
learners: {batch_size: 16, sequence_length: 32}
evaluation: {every_env_steps: 10000, episodes: 1}
stop: {env_steps: 2000000, eval_return: 0.9}
