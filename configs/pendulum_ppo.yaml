# PPO swings a pendulum up.
name: pendulum_ppo
env: {id: Pendulum-v1}
agent: ppo
evaluation: {every_env_steps: 10000, episodes: 30}
stop: {env_steps: 500000, eval_return: -250}
