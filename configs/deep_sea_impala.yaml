# The task of deep_sea_dual_policy.yaml, without an explorer. It does not learn.
name: deep_sea_impala
env: {id: DeepSea-v0}
agent: impala
evaluation: {every_env_steps: 10000, episodes: 1}
stop: {env_steps: 2000000, eval_return: 0.9}
