# SAC swings a pendulum up.
name: pendulum_sac
env: {id: Pendulum-v1}
agent: sac
evaluation: {every_env_steps: 500, episodes: 30}
stop: {env_steps: 10000, eval_return: -200}
