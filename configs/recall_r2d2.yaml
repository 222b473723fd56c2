# R2D2 remembers a cue for 20 steps.
name: recall_r2d2
env: {id: Recall-v0}
agent: r2d2
evaluation: {every_env_steps: 5000, episodes: 100}
stop: {env_steps: 500000, eval_return: 0.9}
