# Each target installs and builds what it needs. JOBS=N sets the number of compiler processes.
# CUDA=1 builds for NVIDIA GPUs, in build-cuda/. `make train` does so where a driver sees one.
# CUDA=pip does the same against pip's torch, in build-pip/.
ifeq ($(origin CUDA), undefined)
  ifneq ($(filter train,$(MAKECMDGOALS)),)
    CUDA := $(shell tools/setup/has-gpu)
  endif
endif
export DREAMWEIR_CUDA := $(or $(filter 1 pip,$(CUDA)),0)
BUILD := $(if $(filter 1,$(CUDA)),build-cuda,$(if $(filter pip,$(CUDA)),build-pip,build))
RUN := tools/setup/run

.PHONY: build build-tests python train install package wheel sdist image test gpu-test gpu-kit cuda-files lint format learn scoreboard bench soak sanitize fuzz docs clean help
.NOTPARALLEL:

build: ## Build the programs into build/bin (the default)
	@tools/setup/build

build-tests:
	@tools/setup/build all tests

python: ## Make build/venv, with the Python package and the suites of configs/
	@$(RUN) tools/setup/python

train: build ## Train DreamerV3 on CartPole
	$(BUILD)/bin/dreamweir train configs/cartpole.yaml

install: build ## Copy the programs, their libraries and the configs to PREFIX
	$(RUN) cmake --install $(BUILD) --prefix $(or $(PREFIX),$(HOME)/.local)

package: build ## The same as an archive, in the build directory
	$(RUN) cpack --config $(BUILD)/CPackConfig.cmake -B $(BUILD)

wheel sdist: DREAMWEIR_CUDA := pip
wheel: ## Build the wheel into build/dist and the light one into build/dist/lite, and try the wheel
	rm -f build/dist/*.whl build/dist/lite/*.whl
	$(RUN) pyproject-build --wheel --outdir build/dist/lite tools/python
	$(RUN) pyproject-build --wheel --outdir build/dist
	$(RUN) tools/wheel/check build/dist/*.whl

sdist: ## Pack the sources for pip, into build/dist
	$(RUN) pyproject-build --sdist --outdir build/dist

image: ## Build the container image with buildah, on BASE if given, and try it
	tools/setup/image

test: build-tests python ## Run the tests; with CI=true, only those that need a real GPU may be skipped
	$(RUN) ctest --test-dir $(BUILD) --output-on-failure --parallel 2 --output-junit ctest.xml
	$(RUN) python .ci/skips.py ctest $(BUILD)/ctest.xml
	$(RUN) python .ci/skips.py unittest discover -s tests/setup -p '*_test.py'
	cd tests/python && ls *_test.py | \
	  DREAMWEIR_PROGRAMS=$(BUILD)/bin xargs -n 1 -P 2 ../../build/venv/bin/python ../../.ci/skips.py unittest

gpu-test: DREAMWEIR_CUDA := 1
gpu-test: ## Build with CUDA, and run all GPU checks, tests and benchmarks
	@tools/setup/build all tests
	build-cuda/bin/dreamweir doctor
	$(RUN) ctest --test-dir build-cuda -L gpu --output-on-failure
	$(RUN) tools/bench/gpu

cuda-files: DREAMWEIR_CUDA := 1
cuda-files: ## Compile only the files that need CUDA
	@tools/setup/build dreamweir_gpu_runtime null_cuda

gpu-kit: DREAMWEIR_CUDA := pip
gpu-kit: ## Pack the programs, the GPU tests and a script for a host that has only pip's torch
	@tools/setup/build all gpu_tests null_cuda
	$(RUN) tools/kit/pack build-pip

lint format learn scoreboard bench soak sanitize fuzz docs: DREAMWEIR_CUDA := 0

lint: build-tests python ## Run the linters, on FILES if given
	$(RUN) tools/lint/lint $(FILES)

format: ## Apply the formatters, to FILES if given
	$(RUN) tools/lint/lint --format $(FILES)

learn: build python ## Check that the example configurations learn
	$(RUN) tools/bench/learn

scoreboard: build python ## Train the defaults on real tasks, only ROWS if given, RUNS at a time
	build/venv/bin/python tools/bench/scoreboard --jobs $(or $(RUNS),1) $(ROWS)

bench: build ## Measure speed on the CPU, alone and beside the peers; only NAMES if given
	$(RUN) tools/bench/all $(NAMES)

soak: build ## Kill workers for 30 minutes, and check that no process grows
	$(RUN) tools/bench/soak

# The prebuilt libraries do not keep up the marks that their headers put on containers and cords.
sanitize fuzz: export ASAN_OPTIONS := detect_container_overflow=0:allow_user_poisoning=0
sanitize: ## Test replay and the readers under ASan and UBSan, and the threaded parts under TSan
	@DREAMWEIR_SANITIZE=address tools/setup/build sanitized_tests
	@DREAMWEIR_SANITIZE=thread tools/setup/build sanitized_tests
	printf '%s\n' address thread | xargs -P 2 -I % env build-%/bin/sanitized_tests --gtest_brief=1

fuzz: ## Fuzz each reader for SECONDS, by default 60; what it finds goes to tests/data/fuzz
	@DREAMWEIR_SANITIZE=address tools/setup/build fuzzer
	for reader in $(or $(READERS),$(notdir $(wildcard tests/data/fuzz/*))); do \
	  mkdir -p build-address/corpus/$$reader && DREAMWEIR_READER=$$reader build-address/bin/fuzzer \
	    -max_total_time=$(or $(SECONDS),60) -timeout=10 -max_len=8192 -verbosity=0 -print_final_stats=1 \
	    -artifact_prefix=tests/data/fuzz/$$reader/ build-address/corpus/$$reader tests/data/fuzz/$$reader || exit; \
	done

docs: build ## Regenerate docs/configuration.md
	build/bin/dreamweir check --reference > build/configuration.md
	mv build/configuration.md docs/configuration.md

clean: ## Remove the builds; the environments and the compiler cache stay
	rm -rf build build-cuda build-pip build-address build-thread

help: ## List these targets
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' Makefile | expand -t 12
