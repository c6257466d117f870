PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
REGISTRY ?=

.PHONY: demo test test-heavy bench lint format pipelines install

demo: $(VENV)/.installed
	$(BIN)/cellpipe demo

test: lint
	$(BIN)/pytest

test-heavy: $(VENV)/.installed-bench
	$(BIN)/pytest -m heavy

bench: $(VENV)/.installed-bench
	$(BIN)/python benchmarks/search_speed.py
	$(BIN)/python benchmarks/wide_table.py
	$(BIN)/python benchmarks/accuracy.py

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(VENV)/.installed-dev
	$(BIN)/ruff format
	$(BIN)/ruff check --fix

pipelines: $(VENV)/.installed
	$(BIN)/cellpipe compile --out pipelines/compiled/train.yaml --registry "$(REGISTRY)"

install: $(VENV)/.installed

$(VENV)/.installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("cellpipe needs Python 3.11 or newer: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --constraint constraints.txt --editable .
	touch $@

$(VENV)/.installed-dev: $(VENV)/.installed
	$(BIN)/pip install --constraint constraints.txt --editable '.[dev]'
	touch $@

$(VENV)/.installed-bench: $(VENV)/.installed-dev
	$(BIN)/pip install --constraint constraints.txt --editable '.[bench]'
	touch $@
