"""Thin doors to the jobs: the command line, Python, the page and the NetworkX backend."""
