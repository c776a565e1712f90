PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo app test lint benchmark

demo: .venv/has-base
	$(BIN)/gradfit demo

app: .venv/has-app
	$(BIN)/gradfit app

test: .venv/has-test
	$(BIN)/pytest

lint: .venv/has-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

benchmark: .venv/has-benchmark
	$(BIN)/python -m benchmarks

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/has-base: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/has-%: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch $@
