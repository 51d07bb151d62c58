"""Whether a contracted graph is spread over the fragments, or finished on one."""

import numpy as np

import grape

FEW_ARCS = 1 << 16  # a contracted graph with no more than this is finished on one fragment


@grape.kernel(boundscheck=False, allocates=False)
def arcs_between(g: grape.Fragment, labels: np.ndarray) -> int:
    """How many of the fragment's arcs join two different labels, neither of which is -1."""
    count = 0
    for u in range(g.inner):
        own = labels[u]
        if own >= 0:
            for v in g.neighbors(u):
                count += (labels[v] >= 0) & (labels[v] != own)
    return count


def fragments_for(arcs: int) -> int | None:
    """What to pass to `g.contract`: 1 if the contracted graph is too small to be worth its supersteps."""
    return 1 if arcs <= FEW_ARCS else None
