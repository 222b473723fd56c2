# A peer of `tools/bench/compare ppo`. Rejax does not work with a later gymnax.
name: rejax
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pip
  - pip:
      - rejax==0.1.3
      - gymnax==0.0.9
      - jax==0.10.2
