"""Compiling kernels with Numba, once per machine."""
