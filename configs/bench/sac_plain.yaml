# SAC with the networks, the batch and the one update for each step that Stable-Baselines3 has.
name: sac_plain
env: {id: Pendulum-v1}
agent:
  sac:
    network: {head_widths: [256, 256], activation: relu}
    bins: 1
    n_steps: 1
    target_rate: 0.005
    optimizer: {learning_rate: 3e-4}
learners: {threads: 1}
