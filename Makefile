PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
PYTEST := $(BIN)/pytest -ra --numprocesses 2 --dist loadgroup

.PHONY: lab test test-full lint notebooks bench

$(INSTALLED): pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit("qa_lab needs Python 3.11 or later: make PYTHON=python3.12 ..." if sys.version_info < (3, 11) else 0)'
	test -d .venv || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -e ".[dev]"
	touch $@

# Without the ./, Jupyter takes "workspace" for one of its own commands.
lab: $(INSTALLED)
	$(BIN)/qa-lab new workspace
	$(BIN)/jupyter lab ./workspace --LabApp.default_url=/lab/tree/00_start.ipynb $(LAB_OPTIONS)

test: $(INSTALLED)
	$(PYTEST) -m "not slow"

test-full: $(INSTALLED)
	$(BIN)/pip install --quiet -e ".[dev,torch,dask]" "transformers[serving]"
	$(PYTEST)

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

notebooks: $(INSTALLED)
	$(BIN)/python -m tests.notebooks.refresh $(ONLY)

bench: $(INSTALLED)
	$(BIN)/python -m benchmarks.tables
	$(BIN)/python -m benchmarks.retrieval size
	$(BIN)/python -m benchmarks.judge_speed
	$(BIN)/python -m benchmarks.grounding_speed
	$(BIN)/python -m benchmarks.models
	$(BIN)/python -m benchmarks.transformer speed
	$(BIN)/python -m benchmarks.widgets
