# Crafter, for its million steps. For a GPU. Needs crafter.
name: crafter
seed: 0
env: {id: "gymnasium:CrafterReward-v1"}
agent:
  dreamer_v3: {size: 12m}
actors: {count: 1, envs: 1}
replay: {capacity: 4GiB, ratio: 512}
evaluation: {every_env_steps: 50000, episodes: 10, greedy: false, videos: 1}
stop: {env_steps: 1000000}
