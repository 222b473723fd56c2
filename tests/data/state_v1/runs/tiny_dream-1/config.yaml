name: tiny_dream
seed: 0
env:
  id: Catch-v0
  kwargs: {"size":8}
  action_repeat: 1
  timeout_seconds: 60
  start_seconds: 300
agent:
  diamond:
    widths: [4]
    memory_size: 6
    optimizer:
      learning_rate: 0.0001
      anneal_to: 0
      beta1: 0.9
      beta2: 0.999
      eps: 1e-08
      clip_norm: 100
      weight_decay: 0
      warmup: 100
    rewards:
      scale: 1
      sign: true
    discount: 0.985
    lambda: 0.95
    value_scale: 1
    entropy_scale: 0.001
    max_weight_lag: 16
actors:
  count: 1
  envs: 2
  chunk_length: 4
  threads: 1
  device: cpu
replay:
  shards: 1
  capacity: 1MiB
  ratio: 1
  prefill: 100
  selector: uniform
  priority_exponent: 0.9
  importance_exponent: 0.6
  half_life: 100000
  queue_batches: 2
  durable: true
learners:
  count: 1
  device: auto
  batch_size: 4
  sequence_length: 6
  fused: true
  publish_every_seconds: 0
  precision: auto
  graphs: true
  bucket_size: 25MiB
evaluation:
  every_env_steps: 10000
  episodes: 2
  greedy: true
  envs: 32
  policy: trained
  max_episode_steps: 200000
  world_model: true
  open_loop_context: 5
  open_loop_horizon: 45
  videos: 0
  video_format: gif
  latents: false
checkpoint:
  every_seconds: 300
  keep: 1
stop:
  env_steps: 140
supervision:
  timeout_seconds: 60
  max_restarts: 3
  join_seconds: 600
dream:
  diffusion:
    context_frames: 2
    predicted_frames: 2
    noised_context: false
    denoiser:
      network:
        widths: [4, 4]
        depths: [1]
        attention: [0]
        condition: 4
      sigma_data: 0.5
      offset_noise: 0.3
      log_sigma_mean: -0.4
      log_sigma_deviation: 1.2
      sigma_min: 0.002
      sigma_max: 20
      sampler:
        steps: 2
        method: euler
        sigma_min: 0.002
        sigma_max: 5
        rho: 7
        churn: 0
        churn_noise: 1
        churn_min: 0
        churn_max: unlimited
        context_noise: 0
      optimizer:
        learning_rate: 0.0001
        anneal_to: 0
        beta1: 0.9
        beta2: 0.999
        eps: 1e-08
        clip_norm: 1
        weight_decay: 0.01
        warmup: 100
    upsampling: 1
    reward_end:
      enabled: true
      network:
        widths: [4, 4]
        depths: [1]
        attention: [0]
        condition: 4
      memory_size: 6
      optimizer:
        learning_rate: 0.0001
        anneal_to: 0
        beta1: 0.9
        beta2: 0.999
        eps: 1e-08
        clip_norm: 100
        weight_decay: 0.01
        warmup: 100
  horizon: 15
  ratio: 3
  pretrain_updates: 3
  frozen: false
  video_every_updates: 0
  keys: left none right
  actors:
    count: 1
    envs: 4
    chunk_length: 6
    threads: 1
    device: auto
  replay:
    shards: 1
    capacity: 1GiB
    ratio: 4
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
    batch_size: 4
    sequence_length: 2
    fused: true
    publish_every_seconds: 2
    precision: auto
    graphs: true
    bucket_size: 25MiB
deterministic: false
