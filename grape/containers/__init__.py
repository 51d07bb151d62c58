"""Containers of local vertices, for use in kernels and in plain Python alike."""
