# A2C balances a pole.
name: cartpole_a2c
env: {id: CartPole-v1}
agent: a2c
evaluation: {every_env_steps: 5000, episodes: 30}
stop: {env_steps: 500000, eval_return: 475}
