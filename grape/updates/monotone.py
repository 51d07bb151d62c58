"""The repair of any variable that declares `along`: its values travel down paths, and the best one wins.

The method is that of "KickStarter: Fast and Accurate Computations on Streaming Graphs via Trimmed Approximations".
A vertex *leans on* an in-neighbour that offers it its value. A batch is repaired in two phases:

1. Trim. A vertex that has lost what it leaned on, and finds nothing else, goes back to the value that it has alone.
   Those that leaned on it are then in doubt too. Every value that is left is that of a real path.
2. Regrow. Dijkstra's search goes on from the added edges, and from the edges into the trimmed vertices.

Equal values on a cycle would hold each other up. So each value has a *level*, which counts the edges that it has come
down unchanged, and a vertex leans only on a better value or a lower level.
"""

from typing import Any, ClassVar

import numpy as np

from grape.arrays import Array
from grape.errors import PluginError
from grape.kernels.frontier import Frontier
from grape.plugin.algorithm import RESULT_METHODS, Algorithm, defines
from grape.plugin.column import Column
from grape.plugin.fragment import Fragment
from grape.plugin.merges import MIN, OWNER
from grape.plugin.repair import Edits, Repair, path_variable
from grape.plugin.state import Aggregate, Queue, Variable, declared
from grape.updates.editing import NO_VERTICES
from grape.updates.monotone_kernels import drained, kernels_for

NO_ARCS = NO_VERTICES, NO_VERTICES, np.empty(0)


def with_trimming(plugin: type[Algorithm]) -> type[Repair]:
    """The plugin's parameters, `alone` and result, with `Trimming` in place of its evaluation.

    A `Repair` stands before `Trimming`, so it may extend those methods through `super()`, and keep aggregates.
    """
    variable = path_variable(plugin)
    assert variable is not None
    queues = [name for name, item in declared(plugin).items() if isinstance(item, Queue)]
    is_repair = issubclass(plugin, Repair)
    totals = [name for name, item in declared(plugin).items() if is_repair and isinstance(item, Aggregate)]
    if others := declared(plugin).keys() - {variable.name, *queues, *totals}:
        raise PluginError(f"{variable.name} declares along=, so {plugin.__name__} cannot also declare {min(others)}")
    if not callable(getattr(plugin, "alone", None)):
        raise PluginError(f"{variable.name} declares along=, so {plugin.__name__} must define alone(self, g, vertices)")
    record = np.dtype(
        [("value", variable.dtype), ("level", np.int64 if variable.dtype.itemsize > 4 else np.int32)], True
    )
    members: dict[str, Any] = {
        variable.name: None,  # each instance has a view of its records under this name
        **dict.fromkeys(queues),
        "_paths": (variable,),
        "_path_records": Variable(record, (variable.initial, 0), OWNER),
        "next_phase": Algorithm.next_phase,
    }
    if not any(defines(plugin, method) for method in ("table", *RESULT_METHODS)):
        members["table"] = _variable_as_table
    elif not is_repair:
        members["altered"] = Repair.altered  # its table may follow from the values in any way
    bases = (plugin, Trimming) if is_repair else (Trimming, plugin)
    return type(plugin.__name__, bases, members, **getattr(plugin, "_own_traits", {}))


def _variable_as_table(self: "Trimming", g: Fragment) -> dict[str, Column]:
    [variable] = self._paths
    return {variable.name: Column(getattr(self, variable.name), ids=variable.holds_vertices)}


class Trimming(Repair):
    _paths: ClassVar[tuple[Any]]  # the variable, in a tuple so that it is not declared again
    _path_records: Array
    _trimmed_count = Aggregate(np.int64)  # in the last superstep
    alone: Any

    def take_over(self, g: Fragment, table: dict[str, Array], variables: dict[str, Array]) -> None:
        """Grow the values again, for their levels. A vertex takes only its final value, so nothing is redone."""
        [variable], records = self._paths, self._path_records
        self._kernels = kernels_for(variable.along, variable.merge is MIN, variable.dtype.type, variable.initial)
        self._values_alone = np.full(g.size, variable.initial, variable.dtype)
        self._goal = np.array((table | variables)[variable.name], variable.dtype)
        self._seen = records.copy()  # the copies' records, as this fragment last acted on them
        self._doubted, self._trimmed, self._written, self._touched = (Frontier(g.size) for _ in range(4))
        self._is_trimming = False
        setattr(self, variable.name, records["value"])
        inner = np.arange(g.inner, dtype=np.int32)
        self._start(g, inner)
        self._regrow(g, inner[self._goal == self._values_alone[: g.inner]], NO_ARCS)
        g.report(inner)

    def repair(self, g: Fragment, edits: Edits) -> None:
        self._goal, self._added, self._is_trimming = self._values_alone[:0], edits.added, True
        if len(edits.copies):
            self._seen[edits.copies] = self._path_records[edits.copies]
        if len(edits.vertices):
            self._start(g, edits.vertices)
        self._trim(g, NO_VERTICES, edits.removed, edits.vertices, edits.added)

    def inceval(self, g: Fragment, changed: Array) -> None:
        if not self._is_trimming:
            self._regrow(g, changed, NO_ARCS)
        elif self._trimmed_count.value:
            self._trim(g, changed, NO_ARCS, NO_VERTICES, NO_ARCS)
            g.again()
        else:
            self._is_trimming = False
            self._regrow(g, NO_VERTICES, self._added)

    def altered(self, g: Fragment) -> Array | None:
        return drained(self._touched)

    def _start(self, g: Fragment, vertices: Array) -> None:
        self._values_alone[vertices] = self.alone(g, vertices)
        self._path_records["value"][vertices] = self._values_alone[vertices]

    def _trim(self, g: Fragment, changed: Array, removed: Any, new: Array, added: Any) -> None:
        sets = self._doubted, self._trimmed, self._written
        state = self._path_records, self._seen, self._values_alone
        written, scanned, improves = self._kernels.trim(g, *state, *sets, changed, new, *removed, *added)
        self._trimmed_count.add(len(written))
        g.report(written)
        if len(written) or improves:
            g.again()
        self.spend(g, scanned)

    def _regrow(self, g: Fragment, seeds: Array, added: Any) -> None:
        sets = self._trimmed, self._written, self._touched
        written, scanned = self._kernels.regrow(g, self._path_records, self._seen, self._goal, *sets, seeds, *added)
        g.report(written)
        self.spend(g, scanned)
