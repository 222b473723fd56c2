# An option-critic balances a pole.
name: cartpole_option_critic
env: {id: CartPole-v1}
agent: option_critic
evaluation: {every_env_steps: 5000, episodes: 30}
stop: {env_steps: 500000, eval_return: 475}
