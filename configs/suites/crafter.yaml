# Crafter, for its million steps. For a GPU. Needs crafter.
name: crafter
env: {id: "gymnasium:CrafterReward-v1"}
agent:
  dreamer_v3: {size: 200m}
actors: {count: 1, envs: 1}
# Holds the whole run, with a stored state of 16 KiB beside each image.
replay: {capacity: 32GiB, ratio: 512}
evaluation: {every_env_steps: 50000, episodes: 10, greedy: false, videos: 1}
stop: {env_steps: 1000000}
