.PHONY: test-isas test-sanitizers check-aarch64

test-isas: build
	$(PYTHON) -m tests.cpu.other_builds instruction_sets

test-sanitizers: $(VENV)
	$(PYTHON) -m tests.cpu.other_builds sanitizers

check-aarch64: $(VENV)
	$(PYTHON) -m tests.cpu.other_builds aarch64
