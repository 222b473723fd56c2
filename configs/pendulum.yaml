# Continuous actions: DreamerV3 swings a pendulum up.
name: pendulum
env: {id: Pendulum-v1}
agent:
  dreamer_v3: {recipe: quick}
evaluation: {every_env_steps: 1000, episodes: 50}
stop: {env_steps: 20000, eval_return: -250}
