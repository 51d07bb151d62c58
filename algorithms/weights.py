"""A row's weights, which may be of a narrow type, or dates in their place."""

import numpy as np

import grape

NO_DATE = float(np.iinfo(np.int64).min)  # NaT. A missing number is NaN


def refuse_negative(graph: grape.Facts) -> None:
    """Unlike `negative_weights=False`, this looks at merged weights, so a refund may be part of a total."""
    if graph.lightest < 0:
        raise grape.GrapeError(f"--weighted needs weights of zero or more, and {graph.name} has a negative one")


@grape.kernel(boundscheck=False, allocates=False, forceinline=True)
def total_of(weights: np.ndarray) -> float:
    total = 0.0
    for weight in weights:
        total += weight
    return total


@grape.kernel(boundscheck=False, allocates=False, forceinline=True)
def heaviest_of(weights: np.ndarray) -> float:
    heaviest = 0.0
    for weight in weights:
        heaviest = max(heaviest, weight)
    return heaviest
