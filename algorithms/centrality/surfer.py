"""What `pagerank` and its repair both know of the random surfer."""

import numpy as np

import grape

from ..arcs import inner_vertices

# Weights between these can be added up, and a rank divided by their sum, with no overflow and no loss of digits.
LIGHTEST_ORDINARY, HEAVIEST_ORDINARY = 1e-150, 1e150


def jump_odds(g: grape.Fragment, named: list[grape.Vertex] | None, column: str | None) -> tuple[np.ndarray, np.ndarray]:
    """The inner vertices that a jump may land on, and the odds of each."""
    if column is None:
        favoured = inner_vertices(g, named or [])
        return favoured, np.ones(len(favoured))
    odds = g.column(column)[: g.inner]
    if odds.dtype.hasobject or not np.all(odds >= 0):
        raise grape.GrapeError(f"the column {column!r} needs a number of zero or more at every vertex")
    favoured = np.flatnonzero(odds)
    return favoured, odds[favoured].astype(np.float64)
