# PlaNet swings a pendulum up by planning, with a hundredth of the paper's planner.
name: pendulum_planet
env: {id: Pendulum-v1, action_repeat: 2}
agent:
  planet:
    model:
      width: 64
      deter: 64
      latents: 8
      free_nats: 1
      reconstruction_scale: 30
      optimizer: {learning_rate: 3e-3}
    planner: {horizon: 12, iterations: 3, candidates: 100, elites: 10}
actors: {count: 1, envs: 5}
replay: {capacity: 256MiB, ratio: 256, prefill: 1000}
learners: {batch_size: 16, sequence_length: 16}
evaluation: {every_env_steps: 1500, episodes: 20, envs: 20}
stop: {env_steps: 20000, eval_return: -300}
