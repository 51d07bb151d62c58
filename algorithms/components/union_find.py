"""Disjoint sets as an array of parents, in which a root is its own parent."""

import numpy as np

import grape

from ..unsigned import u32


@grape.kernel(boundscheck=False, forceinline=True)
def find(parent: np.ndarray, v: int) -> int:
    """The root of v's set. The path to it is halved on the way."""
    while parent[u32(v)] != v:
        parent[u32(v)] = parent[u32(parent[u32(v)])]
        v = parent[u32(v)]
    return v


@grape.kernel(boundscheck=False, forceinline=True)
def link(parent: np.ndarray, a: int, b: int) -> int:
    """Join the sets with roots a and b, and give the new root. It is the smaller, so parents precede their children."""
    parent[u32(max(a, b))] = min(a, b)
    return min(a, b)
