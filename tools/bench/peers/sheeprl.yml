# The peer of `tools/bench/compare learner`, with a compiler for torch.compile.
name: sheeprl
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pytorch=2.10.0=cpu_mkl*
  - gxx
  - pip
  - pip:
      - sheeprl==0.8.4
