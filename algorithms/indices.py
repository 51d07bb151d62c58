"""Indices may pass 2^31. Where they do not, a plugin that keeps many saves time by keeping them in 32 bits."""

import numpy as np

import grape

MAX_NARROW_VERTICES = np.iinfo(np.int32).max


def indices_are_narrow(g: grape.Fragment) -> bool:
    return g.vertices <= MAX_NARROW_VERTICES
