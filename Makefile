PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
GPU ?= 1
READY := .venv/.ready

.PHONY: demo test test-slow test-cluster test-gpu lint bench

demo: $(READY)
	$(BIN)/python -m harness.sweep --model dergcn

test: $(READY)
	$(BIN)/pytest -q -n 2 --dist loadfile

test-slow: $(READY)
	$(BIN)/pytest -q -n 2 -m slow

# Needs root, Slurm, munge, and a network namespace that has only loopback: see docs/contributing.md.
test-cluster: $(READY)
	$(BIN)/pytest -q -m cluster

# Downloads nothing. GPU=0 rehearses it on the CPU.
test-gpu: $(READY)
	HARNESS_TEST_GPU=$(GPU) $(BIN)/pytest -q -n 4 tests/models/test_battery.py
	HARNESS_TEST_GPU=$(GPU) $(BIN)/pytest -q -m gpu
	$(BIN)/python -m benchmarks throughput

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

bench: $(READY)
	$(BIN)/python -m benchmarks

.venv/pyvenv.cfg: .python-version
	$(PYTHON) -m venv --clear .venv

$(READY): .venv/pyvenv.cfg pyproject.toml constraints.txt
	$(BIN)/pip install --quiet --no-compile --constraint constraints.txt --editable '.[dev]'
	touch $@
