# A memory task of POPGym, with recurrent PPO, on a laptop's CPU. Needs popgym.
name: popgym
seed: 0
env: {id: "gymnasium:popgym-RepeatPreviousEasy-v0"}
agent:
  ppo:
    network: {width: 64, layers: 1, memory: gru, memory_size: 64}
    optimizer: {learning_rate: 2e-3}
    discount: 0.9
actors: {count: 1, envs: 32}
learners: {batch_size: 32}
evaluation: {every_env_steps: 20000, episodes: 30}
stop: {env_steps: 1000000, eval_return: 0.9}
