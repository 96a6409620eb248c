PYTHON ?= python3
BIN := .venv/bin
# Node.js is one of the tools in .venv, and npm finds it on the path.
NPM := PATH="$(CURDIR)/$(BIN):$$PATH" npm

.PHONY: demo test lint benchmarks

demo: .venv/.product
	$(BIN)/howsure demo

test: .venv/.tools node_modules/.tools
	$(NPM) test --silent
	$(BIN)/pytest -n auto --dist worksteal

lint: .venv/.tools node_modules/.tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(NPM) run --silent lint

benchmarks: .venv/.tools
	$(BIN)/pip install --quiet --editable ".[benchmarks]"
	$(BIN)/python -m benchmarks

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.product: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable ".[picture]"
	touch $@

.venv/.tools: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --no-compile --editable ".[dev]"
	touch $@

node_modules/.tools: package.json | .venv/.tools
	$(NPM) install --silent --no-audit --no-fund --ignore-scripts
	touch $@
