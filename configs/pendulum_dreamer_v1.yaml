# The first Dreamer swings a pendulum up, with gradients through its model.
name: pendulum_dreamer_v1
env: {id: Pendulum-v1, action_repeat: 2}
agent:
  dreamer_v1:
    model:
      width: 64
      deter: 64
      latents: 8
      free_nats: 1
      reconstruction_scale: 30
      optimizer: {learning_rate: 3e-3}
    behaviour:
      layers: 2
      imagination_horizon: 10
      discount: 0.95
      entropy_scale: 0.5    # Without it, the tanh saturates and passes no gradient.
      actor_optimizer: {learning_rate: 1e-3}
      critic_optimizer: {learning_rate: 3e-3}
actors: {count: 1, envs: 5}
replay: {capacity: 256MiB, ratio: 64, prefill: 1000}
learners: {batch_size: 16, sequence_length: 16}
evaluation: {every_env_steps: 1000, episodes: 50, envs: 50}
stop: {env_steps: 50000, eval_return: -300}
