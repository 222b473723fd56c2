# MinAtar, on a laptop's CPU. Needs minatar.
name: minatar
env: {id: "gymnasium:MinAtar/Breakout-v1", max_episode_steps: 2000}
agent:
  dreamer_v3: {recipe: quick}
evaluation: {every_env_steps: 10000, episodes: 30}
stop: {env_steps: 100000}
