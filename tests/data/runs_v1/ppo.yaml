# What began the run beside it, under the first release. Its memory is that release's default.
env: {id: Pendulum-v1}
agent:
  ppo:
    network: {width: 8, memory_size: 6}
    optimizer: {learning_rate: 1e-2}
evaluation: {episodes: 1}
stop: {updates: 5}
