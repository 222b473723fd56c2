# A peer of `tools/bench/compare ppo`.
name: sb3
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pytorch=2.10.0=cpu_mkl*
  - pip
  - pip:
      - stable-baselines3==2.9.2
      - gymnasium[mujoco]
