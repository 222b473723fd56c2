# IMPALA balances a pole.
name: cartpole_impala
env: {id: CartPole-v1}
agent: impala
evaluation: {every_env_steps: 5000, episodes: 30}
stop: {env_steps: 500000, eval_return: 475}
