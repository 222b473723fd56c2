# The DreamerV3 of the 2023 paper balances a pole.
name: cartpole_dreamer_v3_2023
env: {id: CartPole-v1}
agent:
  dreamer_v3:
    recipe: "2023"
    width: 64
    deter: 64
    latents: 8
    classes: 8
    bins: 63
    loss_scales: {reconstruction: 30}
    optimizers:
      model: {learning_rate: 2e-3}
      actor: {learning_rate: 1e-3}
      critic: {learning_rate: 1e-3}
actors: {count: 1, envs: 10}
replay: {capacity: 256MiB, ratio: 51.2, prefill: 1000}
learners: {batch_size: 16, sequence_length: 16}
evaluation: {every_env_steps: 1000, episodes: 30, envs: 30}
stop: {env_steps: 100000, eval_return: 475}
