"""The columns that a plugin gives as its result."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from grape.arrays import Array


@dataclass(frozen=True)
class Column:
    """Integers that need translating before a person reads them.

    Args:
        values: An array, or a single number in an assembled value.
        ids: Whether they are indices, to be shown as the user's ids. -1 is no vertex.
        infinite: A value equal to this is shown as infinity.

    >>> class Successor(grape.Algorithm):
    ...     def peval(self, g):
    ...         pass
    ...     def table(self, g):
    ...         return {"next": grape.Column((g.index + 1) % g.vertices, ids=True)}
    >>> grape.run(Successor, nx.path_graph("abc")).to_dict()
    {'a': 'b', 'b': 'c', 'c': 'a'}
    """

    values: Any
    ids: bool = False
    infinite: int | None = None
    is_old: bool = field(default=False, kw_only=True, repr=False)  # the engine's mark on values before an update


Table = Mapping[str, Array | Column]
