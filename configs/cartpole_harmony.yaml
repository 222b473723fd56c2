# HarmonyDream: DreamerV3 learns the weights of its own losses.
name: cartpole_harmony
env: {id: CartPole-v1}
agent:
  dreamer_v3: {recipe: quick, harmony: true}
evaluation: {every_env_steps: 1000, episodes: 30}
stop: {env_steps: 30000, eval_return: 475}
