# DreamerV3 balances a pole, on a laptop's CPU.
name: cartpole
env: {id: CartPole-v1}
agent:
  dreamer_v3: {recipe: quick}
evaluation: {every_env_steps: 1000, episodes: 30}
stop: {env_steps: 30000, eval_return: 475}
