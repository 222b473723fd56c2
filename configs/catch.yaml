# Pixels: DreamerV3 catches a falling ball from 32x32 images.
name: catch
seed: 0
env: {id: Catch-v0}
agent:
  dreamer_v3:
    size: 1m
    deter: 128
    latents: 8
    classes: 8
    bins: 63
    conv_depth: 8
    conv_multipliers: [1, 2, 2]
    conv_kernel: 3
    imagination_horizon: 8
    entropy_scale: 0.03
    layers: {actor: 2, critic: 2}
    loss_scales: {reconstruction: 5}
    optimizer: {learning_rate: 2e-3, warmup: 50}
actors: {count: 2, envs: 5}
replay: {shards: 2, capacity: 512MiB, ratio: 32, prefill: 1000}
learners: {count: 1, batch_size: 16, sequence_length: 8}
evaluation: {every_env_steps: 1000, episodes: 100}
stop: {env_steps: 50000, eval_return: 0.9}
