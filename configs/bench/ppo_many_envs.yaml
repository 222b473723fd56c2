# For `tools/bench/throughput`: thousands of environments, and one epoch.
name: ppo_many_envs
env: {id: CartPole-v1}
agent:
  ppo:
    optimizer: {learning_rate: 3e-3}
    decoupled: false
    epochs: 1
    minibatches: 32
actors: {envs: 2048, chunk_length: 64}
learners: {batch_size: 2048, sequence_length: 64, threads: 1}
