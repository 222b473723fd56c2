# Each target installs and builds what it needs. JOBS=N sets the number of compiler processes.
RUN := tools/setup/run

.PHONY: build build-tests train test lint format learn bench docs clean help
.NOTPARALLEL:

build: ## Build the programs into build/bin (the default)
	@tools/setup/build

build-tests:
	@tools/setup/build all tests

train: build ## Train DreamerV3 on CartPole
	build/bin/dreamweir train configs/cartpole.yaml

test: build-tests ## Run the tests
	$(RUN) ctest --test-dir build --output-on-failure
	$(RUN) python -m unittest discover -s tests/setup -p '*_test.py'

lint: build-tests ## Run the linters, on FILES if given
	$(RUN) tools/lint/lint $(FILES)

format: ## Apply the formatters, to FILES if given
	$(RUN) tools/lint/lint --format $(FILES)

learn: build ## Check that the example configurations learn
	$(RUN) tools/bench/learn

bench: build ## Measure speed
	$(RUN) tools/bench/speed

docs: build ## Regenerate docs/configuration.md
	build/bin/dreamweir check --reference > build/configuration.md
	mv build/configuration.md docs/configuration.md

clean: ## Remove build/; the environment and the compiler cache stay
	rm -rf build

help: ## List these targets
	@sed -n 's/^\([a-z]*\):.*## /\1\t/p' Makefile | expand -t 8
