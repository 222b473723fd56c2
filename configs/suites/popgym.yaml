# A memory task of POPGym, with recurrent PPO, on a laptop's CPU. Needs popgym.
name: popgym
env: {id: "gymnasium:popgym-RepeatPreviousEasy-v0"}
agent:
  ppo:
    network: {memory: lstm}
evaluation: {every_env_steps: 20000, episodes: 30}
stop: {env_steps: 1000000, eval_return: 0.9}
