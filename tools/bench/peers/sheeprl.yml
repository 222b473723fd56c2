# The peer of `tools/bench/compare learner`.
name: sheeprl
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - pytorch=2.10.0=cpu_mkl*
  - numpy=1.26
  - setuptools=79
  - pip
  - pip:
      - sheeprl==0.5.7
