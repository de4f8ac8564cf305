# `make run` and `make test` set everything up in .venv. Pass options in ARGS.
PYTHON ?= python3
BENCHMARKS ?= maps calibration live server hour results statistics footprint $(if $(FEMAP_TEST_DATA),stills video accuracy)
BIN := .venv/bin

# Without cached bytecode, each of the many commands that the tests run would compile the app anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test quick lint bench learn

run: .venv/.app
	$(BIN)/femap serve $(ARGS)

# Each process starts on its own stretch of the tests, so few fixtures are built twice, and takes
# over half of another's when it runs out. ARGS="-n 0" runs them in one process.
PYTEST := $(BIN)/pytest --numprocesses logical --maxprocesses 8 --dist worksteal --durations 15

test: .venv/.dev
	$(PYTEST) $(ARGS)

quick: .venv/.dev
	$(PYTEST) -m "not slow" $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.dev
	@missed=0; for name in $(BENCHMARKS); do $(BIN)/python -m benchmarks.$$name || missed=1; done; exit $$missed

# Learns the arrays that ship with the engine, from FEMAP_TEST_DATA. ARRAYS picks some.
ARRAYS ?= covers likeness read_out prior healthy
learn: .venv/.dev
	for name in $(ARRAYS); do $(BIN)/python -m learning.$$name || exit 1; done

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.app: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --prefer-binary --editable .
	touch $@

.venv/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --prefer-binary --editable ".[dev,postgresql]"
	touch $@ .venv/.app
