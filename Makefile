# Every target does the set-up that it needs.
.DEFAULT_GOAL := install

PYTHON := .venv/bin/python
VENV := .venv/.ready
# Most tests keep one core busy. Their idle threads must sleep, or they would take the others' cores.
WORKERS := -n auto --maxprocesses 4 --dist worksteal
CPP_FILES = $(shell find benchmarks csrc op_host op_kernel sim tests -name '*.h' -o -name '*.cpp')

# The .pth file makes the checkout importable from any folder.
$(VENV): requirements-dev.txt
	test -x $(PYTHON) || python3 -m venv .venv
	$(PYTHON) -m pip install --quiet -r $<
	echo "$(CURDIR)" > "$$($(PYTHON) -c 'import site; print(site.getsitepackages()[0])')/checkout.pth"
	touch $@

.PHONY: install build demo test test-slow test-oldest lint format bench

install: build

build: $(VENV)
	$(PYTHON) -m builder

demo: build
	$(PYTHON) -m sim examples/demo.py

# The last run needs no simulator, and so also shows that the package works without torch_npu.
test: export OMP_WAIT_POLICY = passive
test: build
	$(PYTHON) -m sim -m pytest -q $(WORKERS) tests/contract tests/npu
	$(PYTHON) -m sim --chip 310p -m pytest -q tests/npu/test_chips.py tests/npu/test_edges.py
	$(PYTHON) -m sim --chip 950 -m pytest -q tests/npu/test_chips.py
	$(PYTHON) -m sim --chip 910a -m pytest -q tests/npu/test_chips.py
	$(PYTHON) -m sim -m pytest -q $(WORKERS) tests/integration tests/test_commands.py -m npu
	$(PYTHON) -m pytest -q $(WORKERS) tests --ignore=tests/contract --ignore=tests/npu

test-slow: build
	$(PYTHON) -m pytest -q tests -m slow --slow --ignore=tests/npu

test-oldest:
	python3 tests/oldest_torch.py

lint: $(VENV)
	$(PYTHON) -m ruff check .
	$(PYTHON) -m ruff format --check .
	$(PYTHON) -m mypy
	@.venv/bin/clang-format --dry-run --Werror $(CPP_FILES)

format: $(VENV)
	$(PYTHON) -m ruff check --fix .
	$(PYTHON) -m ruff format .
	@.venv/bin/clang-format -i $(CPP_FILES)

bench: bench-cpu bench-npu

include $(wildcard */targets.mk csrc/*/targets.mk)
