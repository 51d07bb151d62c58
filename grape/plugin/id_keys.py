"""An integer for each id, which no other vertex has a part in. Random numbers that follow the id are drawn from it."""

from typing import Any

import numpy as np

from grape.arrays import Array
from grape.graph.cells import parse_integers
from grape.graph.ids import VertexIds
from grape.graph.values import text_buffers
from grape.kernels.kernel import compiled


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


def id_numbers(text: Any) -> tuple[Array, Array]:
    """Each text's value if it is a plain integer, else its FNV-1a hash; and whether it is such an integer."""
    return _id_numbers(*text_buffers(text))


@compiled
def _id_numbers(data: Array, starts: Array) -> tuple[Array, Array]:
    values, is_integer = np.empty(len(starts) - 1, np.int64), np.empty(len(starts) - 1, np.bool_)
    span = np.empty((1, 2), np.int64)
    for i in range(len(values)):
        span[0, 0], span[0, 1] = starts[i], starts[i + 1]
        is_integer[i] = parse_integers(data, span, True, values[i : i + 1]) == 1
        if not is_integer[i]:
            digest = np.uint64(0xCBF29CE484222325)
            for at in range(starts[i], starts[i + 1]):
                digest = (digest ^ np.uint64(data[at])) * np.uint64(0x100000001B3)
            values[i] = np.int64(digest)
    return values, is_integer
