# PPO on MuJoCo. Needs gymnasium[mujoco].
name: hopper
env: {id: "gymnasium:Hopper-v5"}
agent: ppo
evaluation: {every_env_steps: 50000, episodes: 10}
stop: {env_steps: 1000000}
