"""Thin ways in to the jobs: the command line, Python, the page and the NetworkX backend."""
