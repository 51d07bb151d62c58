"""Reducers that describe a graph."""
