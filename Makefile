PYTHON ?= python3
PORT ?= 8000
BIN := .venv/bin
SITE := grader/layerlab/student/site
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: help setup demo web test lint build audit bench smollm wine

help: ## List the targets
	@sed -n 's/^\([a-z]*\):.*## /  make \1\t/p' Makefile

setup: .venv/.full ## Create .venv, with every extra

demo: .venv/.base ## Grade a small synthetic class (needs no torch)
	@$(BIN)/python -m assignments.demo build/demo

web: .venv/.base ## Build the course as a site, and serve it on this machine (needs npm)
	@$(BIN)/layerlab release web build/web --as-built
	@$(BIN)/python -m http.server $(PORT) --bind 127.0.0.1 --directory build/web

test: .venv/.full ## Run the tests
	@# The tests start hundreds of interpreters, which may be told not to keep bytecode themselves.
	@$(BIN)/python -m compileall -q grader interface.py
	$(BIN)/pytest --numprocesses auto --dist loadfile --no-loadscope-reorder --quiet

lint: .venv/.full .venv/site/node_modules ## Run ruff and mypy, and tsc and Biome on the site
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	cd .venv/site && rm -rf scripts styles && cp -R ../../$(SITE)/. . && npm run --silent lint

build: .venv/.full ## Verify the reference and regenerate student_template/
	$(BIN)/layerlab build

audit: .venv/.full ## Prove the grader on every assignment, training included (slow)
	$(BIN)/layerlab audit --training 10

bench: .venv/.full ## Measure speed against pytest, nbgrader and PyTorch
	$(BIN)/python -m tests.benchmarks.run

smollm: .venv/.full ## Compare the language model with transformers, on real weights (downloads 270 MB)
	$(BIN)/pytest --quiet --capture no tests/language_model/real_weights.py
	$(BIN)/python -m tests.benchmarks.language_model

wine: .venv/.full ## Test the Windows build under Wine (needs wine and micromamba)
	$(BIN)/pytest --quiet tests/packaging/under_wine.py

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit("layerlab needs Python 3.11 or newer: make PYTHON=..." if sys.version_info < (3, 11) else 0)'
	$(PYTHON) -m venv .venv

# Outside the package, so that no wheel picks it up.
.venv/site/node_modules: $(SITE)/package.json $(SITE)/package-lock.json | $(BIN)/python
	mkdir -p .venv/site && cp $^ .venv/site
	cd .venv/site && npm ci --ignore-scripts --no-audit --no-fund

.venv/.base: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable .
	@touch $@

.venv/.full: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable '.[authoring,chat,dask,dev,h5,nbgrader]'
	@touch .venv/.base $@
