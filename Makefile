PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test traces

demo: .venv/installed
	$(BIN)/tensix-sim run rmsnorm

test: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest -q -n 2

traces: .venv/installed
	$(BIN)/python -m tests.reference_runs
	$(BIN)/python -m tests.docs.transcripts

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e '.[dev]'
	touch $@
