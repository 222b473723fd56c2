# HarmonyDream: DreamerV3 learns the weights of its own losses.
name: cartpole_harmony
seed: 0
env: {id: CartPole-v1}
agent:
  dreamer_v3:
    size: 1m
    harmony: true
    deter: 128
    latents: 8
    classes: 8
    bins: 63
    layers: {encoder: 2, decoder: 2, actor: 2, critic: 2}
    loss_scales: {reconstruction: 10}
    optimizer: {learning_rate: 1e-3, warmup: 50}
actors: {count: 1, envs: 10}
replay: {capacity: 256MiB, ratio: 51.2, prefill: 1000}
learners: {batch_size: 16, sequence_length: 16}
evaluation: {every_env_steps: 1000, episodes: 30, envs: 30}
stop: {env_steps: 100000, eval_return: 475}
