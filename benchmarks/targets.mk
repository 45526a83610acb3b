.PHONY: bench-cpu

# For example: make bench-cpu ARGS="-k rotate"
bench-cpu: build
	$(PYTHON) -m benchmarks.cpu $(ARGS)
