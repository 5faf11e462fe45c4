PYTHON ?= python3
BIN := .venv/bin
SOURCES := $(shell find infrawise_py -name '*.py')

.PHONY: demo test lint fmt bench mutants snapshots dist-check

demo: .venv/compiled
	$(BIN)/infrawise scan --demo --metrics

test: .venv/compiled
	$(BIN)/pytest -q -n auto

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

fmt: .venv/installed
	$(BIN)/ruff check --fix-only -q .
	$(BIN)/ruff format .

bench: .venv/compiled
	$(BIN)/python -m benchmarks

# Plants a sample of faults, and counts those that the tests catch. SEED picks the sample.
mutants: .venv/compiled
	$(BIN)/uv pip install --quiet --python $(BIN)/python -e '.[mutation]'
	$(BIN)/python -m benchmarks.mutation --cover --seed $(or $(SEED),1)

# Rewrites every generated file that a test holds current.
snapshots: .venv/compiled
	UPDATE_SNAPSHOTS=1 $(BIN)/pytest -q tests/test_snapshots.py tests/test_crowded_report.py tests/*/test_whole_*.py

# Installs the wheel, built from the sdist, outside the checkout, and runs it there.
dist-check: .venv/installed
	$(BIN)/python -m tests.check_distribution

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python -e '.[handlers,mcp,terraform,dev]'
	touch $@

# An editable install has no bytecode, and Python may have been told not to write any.
.venv/compiled: .venv/installed $(SOURCES)
	$(BIN)/python -m compileall -q infrawise_py
	touch $@
