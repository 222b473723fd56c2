# PyTorch for build/venv, and the peer of `tools/bench/compare dream` and `retrieval`.
name: torch
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pytorch=2.10.0=cpu_mkl*
