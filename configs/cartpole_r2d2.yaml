# R2D2 balances a pole.
name: cartpole_r2d2
env: {id: CartPole-v1}
agent: r2d2
evaluation: {every_env_steps: 5000, episodes: 30}
stop: {env_steps: 500000, eval_return: 475}
