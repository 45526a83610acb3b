"""Benchmarks: development only, not in the wheel."""
