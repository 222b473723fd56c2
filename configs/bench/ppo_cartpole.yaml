# For `tools/bench/compare ppo`: the settings and the networks that Stable-Baselines3's zoo has for
# CartPole.
name: ppo_cartpole
env: {id: CartPole-v1}
agent:
  ppo:
    network: {activation: tanh, normalize_observations: false}
    rewards: {normalize: false}
    optimizer: {learning_rate: 1e-3}
    discount: 0.98
    lambda: 0.8
    entropy_scale: 0
    epochs: 20
    minibatches: 1
    anneal_clip: true
    decoupled: false
actors: {envs: 8, chunk_length: 32}
learners: {batch_size: 8, sequence_length: 32, threads: 1}
