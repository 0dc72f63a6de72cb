PYTHON ?= $(shell command -v python3.11 || command -v python3)
BIN := .venv/bin
READY := .venv/.ready
PIP := $(BIN)/python -m pip install --quiet --constraint requirements/pinned.txt

.PHONY: setup demo test test-quick lint test-install test-old-stack

setup: $(READY)

$(READY): pyproject.toml setup.py requirements/pinned.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info[:2] not in [(3, 11), (3, 12)] and \
		"The pinned versions need Python 3.11 or 3.12: run make PYTHON=/path/to/python3.11")'
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(PIP) pip setuptools wheel
	$(PIP) --editable '.[dev]'
	$(BIN)/mmlang3d setup
	touch $@

demo: $(READY)
	$(BIN)/python tools/demo.py $(if $(ONLY),--only $(ONLY))

# Otherwise glibc returns each large tensor's pages to the system, and faults them in again.
test test-quick: export MALLOC_MMAP_THRESHOLD_ = 33554432
test test-quick: export MALLOC_TRIM_THRESHOLD_ = 1073741824
test: $(READY)
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest -n 2 --dist loadfile

test-quick: $(READY)
	HF_HUB_OFFLINE=1 OMP_NUM_THREADS=1 $(BIN)/python -m pytest -n 2 --dist loadfile -m "not slow"

# From a wheel and from a git URL, each in a new environment.
test-install: $(READY)
	.ci/install-check wheel
	.ci/install-check git

# Python 3.10, torch 2.1 and transformers 4. Needs micromamba.
test-old-stack: $(READY)
	.ci/install-check old-stack

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy
