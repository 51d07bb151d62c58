"""A plugin that is run for each of many sources, and the accumulators in which their searches meet."""

from functools import cached_property
from typing import Any

import numpy as np

from grape.arrays import Array
from grape.errors import GrapeError
from grape.graph.facts import Facts
from grape.kernels.frontier import Frontier
from grape.plugin.algorithm import Algorithm
from grape.plugin.column import Table
from grape.plugin.fragment import Fragment
from grape.plugin.merges import SUM, UFUNCS, Merge, identity, merge_rule
from grape.plugin.narrowing import exactly
from grape.plugin.parameters import Vertex, parameter
from grape.plugin.state import Declaration, Lists, Messages, Shape, declared


class Accumulator(Declaration[Array]):
    """A value for each local vertex of a `Search`, which lasts from one source to the next.

    A search adds to it in place. In the end the engine merges what all ranks have added, but for outer vertices.

    Args:
        dtype: A NumPy type of numbers.
        merge: `grape.SUM`, `MIN`, `MAX` or `OR`. Each value starts as the one that the rule ignores.
        shape: As for `Variable`.
        edges: With True it has a value for each out-edge, in the order of `g.targets`.

    >>> class Chosen(grape.Search):
    ...     times = grape.Accumulator(np.int64)
    ...     def peval(self, g):
    ...         self.times[self.seeds] += 1
    >>> grape.run(Chosen, nx.path_graph(3), sources=[0, 2]).to_dict()
    {0: 1, 1: 0, 2: 1}
    """

    def __init__(self, dtype: Any, merge: Merge = SUM, *, shape: Shape = (), edges: bool = False) -> None:
        if merge not in UFUNCS:
            raise GrapeError("an accumulator merges by grape.SUM, MIN, MAX or OR")
        super().__init__(dtype, shape)
        self.merge, self.edges = merge_rule(merge, self.dtype), edges

    def __get__(self, instance: Any, owner: type | None = None) -> Array:
        if instance is None:
            return self  # type: ignore[return-value]
        if not isinstance(instance, Search):
            raise GrapeError(f"{self.name}: only a grape.Search can have a grape.Accumulator")
        if self.name not in instance._accumulated:
            shape = (instance._arcs if self.edges else instance._size, *self.shape_for(instance))
            instance._accumulated[self.name] = np.full(shape, identity(self.merge, self.dtype), self.dtype)
        return instance._accumulated[self.name]

    def __set__(self, instance: Any, value: Any) -> None:
        values = self.__get__(instance)
        if value is not values:
            values[...] = exactly(value, self.dtype, self.name)


class Search(Algorithm):
    """An algorithm for one source, which the engine runs for each of many.

    PEval and IncEval are as ever, and start from `self.seeds`. Variables and aggregates start anew for each source,
    and an `Accumulator` does not. `table`, `partial` and the like are called once, on instances that have only the
    accumulators. A search has no messages or lists, and neither stops nor contracts.

    Attributes:
        seeds (Array): The source as an inner vertex, in an array of one or none. In `table`, all that were sources.
        origins (Array): The source's index, in an array that is the same on every fragment.
        searched (int): In `table` and the like, how many sources there were.

    >>> class Next(grape.Search):
    ...     def peval(self, g):
    ...         pass
    ...     def finish(self, g):
    ...         for source in self.seeds:
    ...             return {"target": g.index[g.neighbors(source)], "weight": g.weights(source)}
    >>> grape.run(Next, nx.path_graph(3), sources=[1]).to_dict()
    {(1, 0): 1.0, (1, 2): 1.0}
    """

    sources: list[Vertex] | None = parameter(None, "search from these vertices; default: all", low=1)
    samples: int | None = parameter(None, "search from this many vertices, drawn by --seed", low=2)
    lanes: int = parameter(16, "sources at a time, where the graph is not copied", low=1, high=1024)

    seeds = origins = np.empty(0, np.int64)
    searched = 0
    _size: int
    _arcs: int
    _accumulated: dict[str, Array]  # those in use. The searches that run side by side on a fragment share them
    _rows: list[Any]  # batches of what `finish` gave on this rank. In the end they are joined into one

    def __init_subclass__(cls, **traits: Any) -> None:
        super().__init_subclass__(**traits)
        for name, item in declared(cls).items():
            if isinstance(item, Messages | Lists):
                raise GrapeError(f"{name}: a grape.Search has no messages or lists. Use variables and aggregates")

    @cached_property
    def reached(self) -> Frontier:
        """A search that uses this promises to add each inner vertex at which it writes to a variable.

        Only those are then reset for the next source, so a source costs what it searches, and not a pass over all.
        """
        return Frontier(self._size)

    def sources_at_once(self, graph: Facts, is_whole: bool) -> int:
        """How many sources one search takes, in `seeds` and `origins`, as it can with a bit for each.

        `is_whole` says whether it will have the graph in one fragment.
        """
        return 1

    def prepare(self, g: Fragment) -> None:
        """Called before an instance's first PEval, to make what all of its searches use."""

    def finish(self, g: Fragment) -> Table | None:
        """Called on every fragment when a source's search has ended, to add to the accumulators.

        It may give rows for pairs of this source and other vertices: their indices as `target`, and further
        columns. All rows are the result, as those of `edge_table` are, so one fragment alone must give each pair.
        """
        return None

    def table(self, g: Fragment) -> Table | None:
        """The default is the vertices' accumulators without a leading underscore."""
        shown = [name for name, item in accumulators_of(type(self)).items() if not (item.edges or name.startswith("_"))]
        return {name: getattr(self, name) for name in shown} or None

    def edge_table(self, g: Fragment) -> Table | None:
        """The default is the rows that `finish` gave."""
        return self._rows.pop() if self._rows else None


def accumulators_of(plugin: type) -> dict[str, Accumulator]:
    return {name: item for name, item in declared(plugin).items() if isinstance(item, Accumulator)}
