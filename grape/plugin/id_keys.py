"""An integer for each id, which no other vertex has a part in. Random numbers that follow the id are drawn from it."""

from typing import Any

import numpy as np

from grape.arrays import Array
from grape.graph.ids import VertexIds, id_numbers


def id_keys(ids: VertexIds, indices: Array) -> Array:
    """An integer is its own key, also once a text id has made all ids text."""
    held = ids.values(indices)
    if ids.nodes is not None:
        import pyarrow as pa

        held = pa.array([_lasting_name(ids.nodes[number], number) for number in held.tolist()], pa.large_string())
    return held if isinstance(held, np.ndarray) else id_numbers(held)[0]


def _lasting_name(node: Any, number: int) -> str:
    """A Python object that prints its address, or a set in any order, has another name on each rank."""
    name = str(node)
    return f"node {number}" if " at 0x" in name or "frozenset(" in name else name
