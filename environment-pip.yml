# What `make CUDA=pip` needs: environment-cuda.yml without LibTorch, whose headers would be found before
# those of pip's torch. tools/setup/torch installs that.
name: dreamweir-pip
channels:
  - conda-forge
  - nodefaults
dependencies:
  # Libraries
  - llvm-openmp
  - cuda-version=13.0
  - cuda-nvcc
  - cuda-libraries-dev
  - cuda-nvtx-dev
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
  - libzip=1.12.1
  - giflib=6.1.3
  - cpp-httplib=0.43.2
  - libcurl=8.23.0
  - libsqlite=3.54.1
  - aws-sdk-cpp=1.11.833
  # Tests
  - gtest=1.17.0
  - gmock=1.17.0
  # Build
  - clangxx=22.1.0
  - gxx_linux-64=14
  - sysroot_linux-64=2.28
  - cmake=4.4.4
  - ninja
  - ccache
  - mold
  - pkg-config
  - python=3.12
  # Packaging
  - patchelf
  - python-build
