# The peer of `tools/bench/compare replay`. dm-reverb has no wheel for a later Python.
name: reverb
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - pip
  - pip:
      - dm-reverb[tensorflow]==0.14.0
      - ale-py==0.12.1
      - pillow
