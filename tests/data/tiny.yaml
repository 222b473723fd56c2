# Small enough to make hundreds of updates a second, with sizes that no vector width divides.
name: tiny
env: {id: CartPole-v1}
agent:
  dreamer_v3:
    size: 1m
    width: 20
    deter: 36
    blocks: 4
    latents: 3
    classes: 5
    bins: 21
    conv_depth: 2
    conv_multipliers: [1, 2]
    imagination_horizon: 3
    optimizer: {learning_rate: 1e-3, warmup: 0}
actors: {count: 2, envs: 2, chunk_length: 8}
replay: {shards: 2, capacity: 16MiB, ratio: 4, prefill: 100}
learners: {device: cpu, batch_size: 4, sequence_length: 6}
evaluation: {every_env_steps: 500, episodes: 2}
