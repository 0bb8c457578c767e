PYTHON ?= python3
BIN := .venv/bin

TTNN := .venv-ttnn
# ttnn has wheels only for Python 3.12 and 3.10. PYENV_VERSION lets pyenv, if it is in use, offer one.
TTNN_BASE ?= PYENV_VERSION=3.12 python3.12

.PHONY: demo test test-compiled lint-js traces ttnn

demo: .venv/installed
	$(BIN)/tensix-sim run rmsnorm

test: .venv/installed-dev lint-js
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/python -m tests.cxx.lint
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/pytest -q -n 2

# The tests that lean hardest on the hot modules, against the wheel that `pip install .` builds.
test-compiled: build/compiled
	PYTHONPATH=build/compiled $(BIN)/pytest -q -n 2 -o pythonpath="build/compiled ." tests/machine tests/checks tests/engine

ifeq ($(shell command -v npm),)
lint-js:
	@echo "SKIPPED: linting the viewer's JavaScript needs npm on PATH"
else
lint-js: node_modules/installed
	npm run --silent lint
endif

ttnn: .venv/installed-cxx $(TTNN)/installed
	$(BIN)/tensix-sim ttnn programs/ttnn/transformer_block.py --python $(TTNN)/bin/python
	@echo 'For your own scripts: export TENSIX_SIM_TTNN_PYTHON="$(CURDIR)/$(TTNN)/bin/python"'

traces: .venv/installed
	$(BIN)/python -m tests.reference_runs
	$(BIN)/python -m tests.docs.transcripts

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e .
	touch $@

.venv/installed-cxx: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e '.[cxx]'
	touch $@

build/compiled: .venv/installed-dev hatch_build.py $(shell find tensix_sim programs -type f ! -name '*.pyc')
	rm -rf $@
	TENSIX_SIM_COMPILE=1 $(BIN)/pip install -q --no-deps --target $@ .

node_modules/installed: package.json
	npm install --silent --no-audit --no-package-lock
	touch $@

$(TTNN)/installed:
	@$(TTNN_BASE) -m venv --clear $(TTNN) || { echo "ttnn needs Python 3.12 or 3.10: name one, as in 'make ttnn TTNN_BASE=python3.10'"; exit 1; }
	@$(TTNN)/bin/pip install -q ttnn==0.81.1 || { echo "ttnn 0.81.1 has wheels only for Python 3.12 and 3.10, on x86-64 Linux with glibc 2.34 or later"; exit 1; }
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e '.[dev]'
	touch $@
