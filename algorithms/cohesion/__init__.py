"""Triangles, cliques, cores and colours."""
