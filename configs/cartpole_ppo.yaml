# PPO balances a pole.
name: cartpole_ppo
env: {id: CartPole-v1}
agent: ppo
evaluation: {every_env_steps: 5000, episodes: 30}
stop: {env_steps: 500000, eval_return: 475}
