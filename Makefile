PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
REGISTRY ?=
PULL_SECRET ?=
BUILDER ?= docker
# YAML for your own registry stays apart from the committed files.
COMPILED := $(if $(REGISTRY),dist,pipelines/compiled)
VERSION := $(shell sed -n 's/^version = "\(.*\)"/\1/p' pyproject.toml)
image = $(if $(REGISTRY),$(REGISTRY:/=)/)cellpipe-$(1):$(VERSION)

.PHONY: demo test pytest test-heavy test-cluster bench lint format pipelines images push install

demo: $(VENV)/.installed
	$(BIN)/cellpipe demo

test: $(VENV)/.installed-dev
	$(MAKE) --no-print-directory --jobs 2 --keep-going lint pytest

# One thread each: two workers then get more done than one with two threads.
pytest: export OMP_NUM_THREADS = 1
pytest: $(VENV)/.installed-dev
	$(BIN)/python -m cellpipe.search.warm_up
	$(BIN)/pytest --numprocesses 2 --dist loadgroup --no-loadscope-reorder

test-heavy: $(VENV)/.installed-bench
	$(BIN)/pytest -m heavy

test-cluster: $(VENV)/.installed-dev
	$(BIN)/pytest -m cluster

bench: $(VENV)/.installed-bench
	$(BIN)/python benchmarks/search_speed.py
	$(BIN)/python benchmarks/wide_table.py
	$(BIN)/python benchmarks/busy_cores.py
	$(BIN)/python benchmarks/long_table.py
	$(BIN)/python benchmarks/data_wait.py
	$(BIN)/python benchmarks/production.py
	$(BIN)/python benchmarks/shadow.py
	$(BIN)/python benchmarks/server_fuzz.py
	$(BIN)/python benchmarks/monitoring.py
	$(BIN)/python benchmarks/against_trees.py
	$(BIN)/python benchmarks/recurring_clients.py
	$(BIN)/python benchmarks/related_tables.py
	$(BIN)/python benchmarks/weights.py
	$(BIN)/python benchmarks/fairness.py
	$(BIN)/python benchmarks/derived_fields.py
	$(BIN)/python benchmarks/many_classes.py
	$(BIN)/python benchmarks/notebook_speed.py
	$(BIN)/python benchmarks/history_fields.py
	$(BIN)/python benchmarks/accuracy.py
	$(BIN)/python benchmarks/pairs.py
	$(BIN)/python benchmarks/scorecards.py
	$(BIN)/python benchmarks/weak_slices.py
	$(BIN)/python benchmarks/rivals.py
	$(BIN)/python benchmarks/peers.py
	$(BIN)/python benchmarks/multi_view.py

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(VENV)/.installed-dev
	$(BIN)/ruff format
	$(BIN)/ruff check --fix

pipelines: $(VENV)/.installed
	for name in train retrain compare score monitor doctor; do \
	  $(BIN)/cellpipe compile --pipeline $$name --registry "$(REGISTRY)" --pull-secret "$(PULL_SECRET)" \
	    --out $(COMPILED)/$$name.yaml || exit; \
	done

images: $(VENV)/.installed
	$(BUILDER) build --file docker/spark.Dockerfile --tag $(call image,spark) .
	$(BUILDER) build --file docker/train.Dockerfile --tag $(call image,train) .
	$(BUILDER) build --file docker/serve.Dockerfile --tag $(call image,serve) .
	$(BUILDER) build --file docker/serve.Dockerfile --tag $(call image,serve-cuda) --build-arg RUNTIME=cuda .

push: images pipelines
	$(if $(REGISTRY),,$(error Name the registry: make push REGISTRY=example.org/team))
	for name in spark train serve serve-cuda; do $(BUILDER) push $(call image,$$name) || exit; done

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
