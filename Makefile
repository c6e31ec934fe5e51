PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check

.PHONY: demo test lint bench

demo: $(VENV)/.core
	$(BIN)/python examples/demo.py

# The test processes fill the cores, so LightGBM's and NumPy's own threads would only compete.
test: $(VENV)/.test
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest -n auto --maxprocesses 4 -q

lint: $(VENV)/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# `make bench SUITES="target memory"` runs some suites only.
bench: $(VENV)/.peers
	$(BIN)/python -m benchmarks $(SUITES)

$(VENV)/.core: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) -e .
	touch $@

# bayte pins old versions of libraries that we share, so it comes without its dependencies.
$(VENV)/.test: $(VENV)/.core
	$(INSTALL) -e ".[test]"
	$(INSTALL) --no-deps bayte==0.2.1
	touch $@

$(VENV)/.peers: $(VENV)/.test
	$(INSTALL) -e ".[peers]"
	touch $@
