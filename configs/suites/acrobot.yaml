# PPO on a small Gymnasium environment.
name: acrobot
env: {id: "gymnasium:Acrobot-v1"}
agent: ppo
stop: {env_steps: 100000}
