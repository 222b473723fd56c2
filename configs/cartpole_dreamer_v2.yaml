# DreamerV2 balances a pole.
name: cartpole_dreamer_v2
env: {id: CartPole-v1}
agent:
  dreamer_v2:
    classes: 8
    target_interval: 20
    model:
      width: 64
      layers: 2
      deter: 64
      latents: 8
      kl_scale: 1
      reconstruction_scale: 100
      optimizer: {learning_rate: 2e-3}
    behaviour:
      layers: 2
      discount: 0.98
      entropy_scale: 0.03
      actor_optimizer: {learning_rate: 5e-4}
      critic_optimizer: {learning_rate: 1e-3}
actors: {count: 1, envs: 10}
replay: {capacity: 256MiB, ratio: 51.2, prefill: 1000}
learners: {batch_size: 16, sequence_length: 16}
evaluation: {every_env_steps: 1000, episodes: 30, envs: 30}
stop: {env_steps: 100000, eval_return: 475}
