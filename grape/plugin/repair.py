"""The base class of what keeps an algorithm's answer current while the graph changes."""

import math
from typing import Any, ClassVar, NamedTuple

from grape.arrays import Array
from grape.plugin.algorithm import Algorithm
from grape.plugin.fragment import Fragment
from grape.plugin.state import Variable, declared

PASSES_WORTH_A_REPAIR = 6  # over a fragment. Trimming and regrowing all of it takes three, and costs about a fresh run
ALWAYS_WORTH_A_REPAIR = 100_000  # edges


class Edits(NamedTuple):
    """What a batch did to one fragment, in local vertices.

    Attributes:
        removed, added: `(sources, targets, weights)` of the arcs that have an inner end. An undirected edge is listed
            from both ends. A new weight is a removal and an addition, of all the arcs between those two vertices.
        vertices: The new inner vertices.
        copies: The new outer vertices. They have their owners' values already.

    >>> import inspect
    >>> list(inspect.signature(grape.Edits).parameters)
    ['removed', 'added', 'vertices', 'copies']
    """

    removed: tuple[Array, Array, Array]
    added: tuple[Array, Array, Array]
    vertices: Array
    copies: Array


class Repair(Algorithm):
    """Keeps a watched algorithm's answer current. The algorithm's `repairer` names the class.

    It has the algorithm's parameters as attributes, and the keywords of its class line unless it gives its own. It has
    its own variables, `inceval`, phases and result.
    `take_over` and `repair` stand in the place of PEval: IncEval follows each until nothing changes.

    >>> class DegreeRepair(grape.Repair):
    ...     def take_over(self, g, table, variables):
    ...         self._degree = np.zeros(g.size, np.int64)
    ...         self._degree[: g.inner] = table["degree"]
    ...     def repair(self, g, edits):
    ...         np.add.at(self._degree, edits.added[0], 1)
    ...         np.subtract.at(self._degree, edits.removed[0], 1)
    ...     def table(self, g):
    ...         return {"degree": self._degree}
    >>> class Degree(grape.Algorithm):
    ...     def peval(self, g):
    ...         pass
    ...     def table(self, g):
    ...         return {"degree": np.diff(g.offsets)}
    ...     def repairer(self):
    ...         return DegreeRepair
    >>> with grape.load(nx.path_graph(3), fragments=2) as graph:
    ...     degrees = graph.watch(Degree)
    ...     graph.update(add=[(2, 3)])
    >>> degrees.changes.to_dict()
    {2: 2, 3: 1}
    """

    _allowance = math.inf  # of edges to scan in this batch. Below zero, the repair has been given up
    _own_traits: ClassVar[dict[str, Any]] = {}

    def __init_subclass__(cls, **traits: Any) -> None:
        super().__init_subclass__(**traits)
        cls._own_traits = cls._own_traits | traits

    def take_over(self, g: Fragment, table: dict[str, Array], variables: dict[str, Array]) -> None:
        """Start from a finished run, with its columns and the variables that it used, for the inner vertices."""
        raise NotImplementedError(f"{type(self).__name__} must define take_over(self, g, table, variables)")

    def repair(self, g: Fragment, edits: Edits) -> None:
        """Begin to bring the answer up to date. Called on every fragment, which has the batch's edits already."""
        raise NotImplementedError(f"{type(self).__name__} must define repair(self, g, edits)")

    def altered(self, g: Fragment) -> Array | None:
        """The inner vertices whose rows this batch may have changed. With None, the engine compares all.

        It is called once when a batch is repaired, before `table`.
        """
        return None

    def spend(self, g: Fragment, edges: float) -> bool:
        """Count edges that were scanned. Once the repair costs more than a fresh run, it ends and one takes its place.

        Gives whether it goes on. Pass `math.inf` to give up at once.
        """
        self._allowance = -1.0 if edges == math.inf else self._allowance - edges
        if self._allowance < 0:
            g.stop()
        return self._allowance >= 0


def path_variable(plugin: type[Algorithm]) -> Variable | None:
    """The variable that declares `along`, if there is one."""
    return next((item for item in declared(plugin).values() if isinstance(item, Variable) and item.along), None)


def declares_repair(plugin: type[Algorithm]) -> bool:
    """A subclass may have changed the answer, so it inherits no repair."""
    variable = path_variable(plugin)
    return "repairer" in vars(plugin) or (variable is not None and variable.name in vars(plugin))


def renew_allowance(repair: Repair, g: Fragment) -> None:
    arcs = g.facts.edges * (1 if g.directed else 2)
    repair._allowance = ALWAYS_WORTH_A_REPAIR + PASSES_WORTH_A_REPAIR * (arcs + g.vertices) / g.fragments


def has_given_up(repair: Repair) -> bool:
    return repair._allowance < 0
