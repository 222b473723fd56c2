# PPO balances a pole, with the network and settings that Stable-Baselines3 uses for that.
name: cartpole_ppo
seed: 0
env: {id: CartPole-v1}
agent:
  ppo:
    network: {width: 64, layers: 0, head_layers: 2, memory: none}
    optimizer: {learning_rate: 1e-3, clip_norm: 0.5, anneal_updates: 390}
    discount: 0.98
    lambda: 0.8
    clip: 0.2
    epochs: 20
    minibatches: 1
    entropy_scale: 0
actors: {count: 1, envs: 8}
learners: {batch_size: 8, sequence_length: 32}
evaluation: {every_env_steps: 5000, episodes: 30}
stop: {env_steps: 100000, eval_return: 475}
