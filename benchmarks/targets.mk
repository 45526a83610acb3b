.PHONY: bench-cpu record-cpu bench-npu

# For example: make bench-cpu ARGS="-k rotate"
bench-cpu: build
	$(PYTHON) -m benchmarks.cpu $(ARGS)

# Rewrites the table of docs/cpu-kernels.md, and the chart.
record-cpu: build
	$(PYTHON) -m benchmarks.cpu --record

bench-npu: build
	$(PYTHON) -m sim -m benchmarks.npu $(ARGS)
