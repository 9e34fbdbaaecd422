# Each target sets up what it needs in .venv. PYTHON must be 3.11 or newer.
PYTHON ?= python3
BIN := .venv/bin
# `make bench BENCHMARKS=searching` runs only that one.
BENCHMARKS ?= pictures enrolling footage searching records adapt transfer commands histograms network vectors

.PHONY: serve test lint bench

serve: .venv/installed-server
	$(BIN)/resight serve

test: .venv/installed-dev
	OMP_WAIT_POLICY=PASSIVE OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadgroup

# Ruff's cache misses that a new module changes how the imports of other files sort.
lint: .venv/installed-dev
	$(BIN)/ruff check --no-cache .
	$(BIN)/ruff format --no-cache --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed-bench
	set -e; for name in $(BENCHMARKS); do $(BIN)/python -m benchmarks.$$name; done

$(BIN)/pip:
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Resight needs Python 3.11 or newer: set PYTHON")'
	$(PYTHON) -m venv .venv

.venv/installed-%: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --constraint constraints.txt --editable '.[$*]'
	touch $@

# The secrets that docker-compose.yml asks for.
.env:
	umask 077; $(PYTHON) -c 'import secrets; [print(f"{name}={secrets.token_hex(32)}") for name in ("RESIGHT_API_KEY", "POSTGRES_PASSWORD", "REDIS_PASSWORD")]' > $@
