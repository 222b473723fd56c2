name: experiment
seed: 0
env:
  id: Pendulum-v1
  action_repeat: 1
  timeout_seconds: 60
  start_seconds: 300
agent:
  ppo:
    network:
      width: 8
      layers: 2
      conv_depths: [16, 32, 32, 32]
      conv_kernel: 3
      memory: lstm
      memory_size: 6
      head_layers: 1
      frame_stack: 1
      norm_eps: 0.01
    optimizer:
      learning_rate: 0.01
      anneal_to: 0
      beta1: 0.9
      beta2: 0.999
      eps: 1e-05
      clip_norm: 1
      weight_decay: 0
      warmup: 0
    rewards:
      scale: 1
      sign: false
    acting:
      uniform: false
      record_features: false
    pixel_control:
      enabled: false
      cell: 4
      discount: 0.9
      scale: 0.01
    discount: 0.99
    max_weight_lag: 16
    value_scale: 1
    entropy_scale: 0.01
    lambda: 0.95
    clip: 0.2
    epochs: 4
    minibatches: 4
    normalize_advantages: true
actors:
  count: 1
  envs: 8
  chunk_length: 32
  threads: 1
  device: cpu
replay:
  shards: 1
  capacity: 1GiB
  ratio: 64
  prefill: 1000
  selector: queue
  priority_exponent: 0.9
  importance_exponent: 0.6
  half_life: 100000
  queue_batches: 1
  durable: false
learners:
  count: 1
  device: auto
  batch_size: 16
  sequence_length: 32
  fused: true
  publish_every_seconds: 0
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
