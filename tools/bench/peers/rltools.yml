# A peer of `tools/bench/compare ppo`, and its BLAS. It also needs the system's g++, and glibc 2.35.
name: rltools
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - openblas
  - pip
  - pip:
      - rltools==2.2.1
      - gymnasium
