# The first of these that runs, and is a version that we support.
SUPPORTED := import sys; sys.exit(not (3, 10) <= sys.version_info[:2] <= (3, 12))
PYTHON ?= $(shell for name in python3.11 python3.12 python3 python3.10; do \
	$$name -c '$(SUPPORTED)' 2>/dev/null && echo $$name && break; done)
BIN := .venv/bin
READY := .venv/.ready
# The pinned versions need Python 3.11. On 3.10, pip chooses.
PINS := $$($(BIN)/python -c 'import sys; print(sys.version_info >= (3, 11) \
	and "--constraint requirements/pinned.txt" or "")')
PIP := $(BIN)/python -m pip install --quiet $(PINS)

.PHONY: setup demo test test-quick lint test-install test-old-stack

setup: $(READY)

$(READY): pyproject.toml setup.py requirements/pinned.txt
	@$(or $(PYTHON),false) -c '$(SUPPORTED)' || \
		{ echo "This needs Python 3.10 to 3.12: run make PYTHON=/path/to/python3.11" >&2; exit 1; }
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
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest -n 2 --dist loadfile --no-loadscope-reorder

test-quick: $(READY)
	HF_HUB_OFFLINE=1 OMP_NUM_THREADS=1 $(BIN)/python -m pytest -n 2 --dist loadfile -m "not slow"

# From a wheel with the pinned versions, and from a git URL with whatever pip picks today.
test-install: $(READY)
	.ci/install-check wheel
	.ci/install-check git

# Python 3.10, and the oldest version that pyproject.toml allows of each package. Needs micromamba.
test-old-stack: $(READY)
	.ci/install-check old-stack

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy
