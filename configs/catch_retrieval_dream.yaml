# PPO learns Catch inside a dream that is pieced together from remembered steps.
name: catch_retrieval_dream
env: {id: Catch-v0, kwargs: {size: 16}}
agent:
  ppo:
    network: {conv_depths: [8, 16]}
    optimizer: {learning_rate: 1e-3}
    entropy_scale: 0.03
    epochs: 2
    minibatches: 2
actors: {count: 1, envs: 8}
replay: {capacity: 64MiB, ratio: 16, prefill: 4000}
learners: {batch_size: 32, sequence_length: 8}
dream:
  retrieval:
    latents: 32
    conv_depth: 32
    conv_stages: 1
    neighbours: 1
    kl_warmup: 500
    optimizer: {learning_rate: 3e-3, anneal_updates: 1000}
    capacity: 10000
  ratio: 20
  pretrain_updates: 1100
  keys: left none right
  actors: {envs: 32, chunk_length: 8}
  learners: {batch_size: 8, sequence_length: 15}
evaluation: {every_updates: 50, episodes: 200, envs: 200}
stop: {env_steps: 10000, eval_return: 0.9}
