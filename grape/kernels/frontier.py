"""A set of local vertices, which is both a list to go through and a table to look in."""

from typing import Any

import numpy as np

from grape.arrays import Array
from grape.kernels.kernel import method
from grape.kernels.primitives import check_vertex, u32, u64
from grape.kernels.structs import Struct, record

_STATE = np.dtype([("count", np.int64)])


class Frontier(Struct):
    """A set of local vertices in the order of their arrival. Each operation costs only what it touches.

    Make it in plain Python, and use it there or in kernels. `v in frontier` and `len(frontier)` work in both.

    Parameters
    ----------
    size
        The vertices are 0 to `size - 1`. Usually this is `g.size`.

    Examples
    --------
    >>> frontier = grape.Frontier(10)
    >>> frontier.add_all(np.array([7, 2, 7]))
    >>> frontier.vertices().tolist(), 2 in frontier, len(frontier)
    ([7, 2], True, 2)
    """

    _is_member: Array
    _members: Array
    _state: Any

    def __init__(self, size: int) -> None:
        self._is_member = np.zeros(size, np.bool_)
        self._members = np.zeros(size, np.int32)
        self._state = record(_STATE)

    @method(inline=True)
    def __len__(self) -> int:
        return self._state.count

    @method(inline=True)
    def __contains__(self, vertex: int) -> bool:
        check_vertex(vertex, len(self._is_member))
        return self._is_member[u32(vertex)]

    @method(inline=True)
    def add(self, vertex: int) -> None:
        """Add a vertex, unless it is there already."""
        check_vertex(vertex, len(self._is_member))
        if not self._is_member[u32(vertex)]:
            self._is_member[u32(vertex)] = True
            self._members[u64(self._state.count)] = vertex
            self._state.count += 1

    @method()
    def add_all(self, vertices: Array) -> None:
        """Add each of an array of vertices."""
        for vertex in vertices:
            check_vertex(vertex, len(self._is_member))
            self.add(vertex)

    @method(inline=True, returns_array=True)
    def vertices(self) -> Array:
        """The members so far, as int32. This is a view, which is valid until `clear`."""
        return self._members[: self._state.count]

    @method()
    def clear(self) -> None:
        """Remove all members."""
        for at in range(self._state.count):
            self._is_member[u32(self._members[at])] = False
        self._state.count = 0
