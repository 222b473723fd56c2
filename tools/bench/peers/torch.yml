# The peer of `tools/bench/compare retrieval`.
name: torch
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pytorch=2.10.0=cpu_mkl*
