# PPO lands on the moon. Needs box2d.
name: lunar_lander
env: {id: "gymnasium:LunarLander-v3"}
agent: ppo
stop: {env_steps: 300000}
