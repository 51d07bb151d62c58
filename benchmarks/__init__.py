"""Comparisons of speed and memory, on one harness. Run each as `python -m benchmarks.NAME --help`."""
