name: experiment
seed: 0
env:
  id: Recall-v0
  kwargs: {"delay":2}
  action_repeat: 1
  timeout_seconds: 60
  start_seconds: 300
agent:
  dreamer_v3:
    size: 1m
    width: 4
    deter: 8
    blocks: 4
    latents: 3
    classes: 5
    bins: 21
    conv_depth: 4
    conv_multipliers: [2, 3, 4, 4]
    conv_kernel: 5
    layers:
      encoder: 3
      decoder: 3
      recurrent: 1
      prior: 2
      posterior: 1
      reward: 1
      continuation: 1
      actor: 3
      critic: 3
    unimix: 0.01
    norm_eps: 0.0001
    free_nats: 1
    imagination_horizon: 15
    discount_horizon: 333
    lambda: 0.95
    entropy_scale: 0.0003
    slow_critic_scale: 1
    slow_critic_rate: 0.02
    loss_scales:
      reconstruction: 1
      reward: 1
      continuation: 1
      dynamics: 1
      representation: 0.1
      actor: 1
      critic: 1
      replay_critic: 0.3
    return_normalizer:
      decay: 0.99
      low_percentile: 5
      high_percentile: 95
      floor: 1
    optimizer:
      learning_rate: 0.01
      warmup: 0
      beta1: 0.9
      beta2: 0.999
      eps: 1e-20
      agc: 0.3
      agc_min_norm: 0.001
    recipe: current
    harmony: false
actors:
  count: 1
  envs: 8
  chunk_length: 16
  threads: 1
  device: cpu
replay:
  shards: 1
  capacity: 2GiB
  ratio: 64
  prefill: 100
  selector: uniform
  priority_exponent: 0.9
  importance_exponent: 0.6
  half_life: 100000
  queue_batches: 2
  durable: false
learners:
  count: 1
  device: auto
  batch_size: 4
  sequence_length: 4
  fused: true
  publish_every_seconds: 0.25
  precision: auto
  graphs: true
  bucket_size: 25MiB
evaluation:
  every_env_steps: 10000
  episodes: 1
  greedy: true
  envs: 32
  policy: trained
  max_episode_steps: 200000
  world_model: true
  open_loop_context: 5
  open_loop_horizon: 45
  videos: 0
  video_format: auto
  latents: false
checkpoint:
  every_seconds: 300
  keep: 2
stop:
  updates: 5
supervision:
  timeout_seconds: 60
  max_restarts: 3
  join_seconds: 600
deterministic: false
