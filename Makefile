PYTHON ?= $(shell command -v python3.11 python3.12 python3 | head -n 1)
BIN := .venv/bin

.PHONY: setup demo test lint bench

setup: .venv/ready

.venv/ready: pyproject.toml requirements.txt requirements-dev.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -r requirements-dev.txt -e .
	touch $@

demo: setup
	$(BIN)/steerlab study quickstart

test: setup
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: setup
	$(BIN)/python -m benchmarks $(BENCH)
