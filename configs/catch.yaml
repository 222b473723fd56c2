# Pixels: DreamerV3 catches a falling ball from 32x32 images.
name: catch
env: {id: Catch-v0}
agent:
  dreamer_v3: {recipe: quick}
evaluation: {every_env_steps: 1000, episodes: 100}
stop: {env_steps: 30000, eval_return: 0.9}
