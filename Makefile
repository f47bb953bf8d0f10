PYTHON ?= python3
BIN := .venv/bin
TORCH ?= torch==2.14.1 torchvision==0.29.1

.PHONY: demo test

demo: .venv/.demo
	@$(BIN)/robust-perception demo --ros

test: .venv/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy -p robust_perception
	$(BIN)/mypy benchmarks
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 3

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.demo: setup.py | $(BIN)/python
	$(BIN)/pip install --quiet --editable ".[ros]"
	@touch $@

.venv/.test: setup.py | $(BIN)/python
	$(BIN)/pip install --quiet $(TORCH) --editable ".[ros,train,dev]"
	@touch $@ .venv/.demo
