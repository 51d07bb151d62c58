"""Comparing partitioners and shuffles on one graph."""
