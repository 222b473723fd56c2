# Everything the build, the tests and the linters need. tools/setup/environment installs it.
name: dreamweir
channels:
  - conda-forge
  - nodefaults
dependencies:
  # Libraries
  - libtorch=2.10.0=cpu_mkl*
  - libgrpc=1.80.0
  - libprotobuf=6.33.5
  - libabseil=20260107.1
  - prometheus-cpp=1.3.0
  - spdlog=1.17.0
  - yaml-cpp=0.8.0
  - cli11=2.7.2
  - nlohmann_json=3.12.0
  - libcrc32c=1.1.2
  - zstd=1.5.7
  # Tests
  - gtest=1.17.0
  - gmock=1.17.0
  - cpp-httplib=0.43.2
  # Build
  - clangxx=22.1.0
  - gxx_linux-64=14
  - sysroot_linux-64=2.28
  - cmake=4.4.4
  - ninja
  - ccache
  - mold
  - pkg-config
  # Linters
  - clang-tools=22.1.0
  - buf=1.66.0
  - shellcheck
  - python=3.12
  - ruff
  - mypy
