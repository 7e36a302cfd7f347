PYTHON ?= python3
# MLServer, a peer in the benchmarks, runs on no later Python.
PEERS_PYTHON ?= python3.12
PORT ?= 8000
BIN := .venv/bin
# PyPI's Linux build of torch brings gigabytes of CUDA libraries; this index has the CPU build.
TORCH_INDEX ?= https://download.pytorch.org/whl/cpu
PIP := $(BIN)/pip install --quiet --constraint constraints.txt

.PHONY: install demo test test-image lint benchmark

install: .venv/installed

demo: install
	$(BIN)/coursecast demo --port $(PORT)

test: .venv/installed-dev
	$(BIN)/pytest

# Needs root, buildah and PostgreSQL. BASE_IMAGE=debootstrap makes a base where no registry can be reached.
test-image: .venv/installed-dev
	pg_virtualenv -t $(BIN)/python -m tests.image

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: .venv/installed-dev .venv-peers/installed
	pg_virtualenv -t -o fsync=on $(BIN)/python -m benchmarks.speed --peers .venv-peers/bin/python $(ARGS)

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(PIP) --no-deps --no-index torch 2>/dev/null \
		|| $(PIP) --no-deps --retries 1 --timeout 15 --index-url $(TORCH_INDEX) torch \
		|| echo "The CPU build of torch could not be had, so the default build is used."
	$(PIP) --editable .
	touch $@

.venv/installed-dev: .venv/installed
	$(PIP) --editable '.[dev]'
	touch $@

# The peers need other versions of Python, FastAPI and NumPy, so they get an environment of their own.
.venv-peers/installed: benchmarks/peers.txt
	$(PEERS_PYTHON) -m venv .venv-peers
	.venv-peers/bin/pip install --quiet --upgrade pip
	.venv-peers/bin/pip install --quiet --requirement $<
	touch $@
