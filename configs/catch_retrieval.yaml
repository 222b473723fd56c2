# Retrieval plays Catch from another agent's episodes, and trains no policy:
#   dreamweir train configs/catch_retrieval_dream.yaml --run-dir runs/teacher
#   dreamweir evaluate runs/teacher --episodes 300 --record data/catch
#   dreamweir train configs/catch_retrieval.yaml
name: catch_retrieval
env: {id: Catch-v0, kwargs: {size: 16}}
agent:
  retrieval:
    model:
      latents: 32
      conv_depth: 32
      conv_stages: 1
      neighbours: 10
      kl_warmup: 500
      optimizer: {learning_rate: 3e-3, anneal_updates: 1000}
      capacity: 5000
actors: {count: 0}
replay: {capacity: 64MiB, preload: data/catch}
evaluation: {every_updates: 500, episodes: 200, envs: 200}
stop: {updates: 1050}
