"""What a plugin declares in its class body for the engine to keep in step: variables, queues, aggregates and more."""

from collections.abc import Callable
from typing import Any, Generic, Protocol, TypeAlias, TypeVar

import numpy as np

from grape.arrays import Array
from grape.errors import GrapeError
from grape.plugin.merges import MAX, MIN, OR, OWNER, SUM, Merge, binary_kernel, identity, merge_rule, refuse_nan
from grape.plugin.narrowing import exactly
from grape.plugin.parameters import Vertex

T = TypeVar("T")
Shape: TypeAlias = int | tuple[int, ...] | Callable[[Any], int | tuple[int, ...]]
MergeRule: TypeAlias = Merge | Callable[..., Any]
PARTS = "_grape_parts"  # the attribute of a plugin's instance that maps each declared name to the fragment's part


class Declaration(Generic[T]):
    """Stands on a plugin's class, and on an instance gives that fragment's part."""

    name = ""

    def __init__(self, dtype: Any, shape: Shape | None) -> None:
        self.dtype, self.shape = np.dtype(dtype), shape

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, instance: Any, owner: type | None = None) -> T:
        return self if instance is None else instance.__dict__[PARTS][self.name]  # type: ignore[return-value]

    def __set__(self, instance: Any, value: Any) -> None:
        raise AttributeError(f"{self.name} is a {type(self).__name__}: use its methods, and do not assign to it")

    def shape_for(self, plugin: Any) -> tuple[int, ...]:
        """The shape of one value, given an instance of the plugin that has its parameters."""
        shape = self.shape(plugin) if callable(self.shape) else self.shape
        return (int(shape),) if isinstance(shape, int | np.integer) else tuple(shape or ())


class Variable(Declaration[Array]):
    """A value for each local vertex. The engine merges the copies of a border vertex after each superstep.

    On an instance it is an array, and assigning to it copies into that.

    Args:
        dtype: A NumPy type, perhaps a record, or `grape.Vertex` for an index that is output as an id.
        initial: Every vertex's first value. The default is the one that `MIN` or `MAX` ignores, and else 0.
        merge: `grape.MIN`, `MAX`, `OR`, `SUM`, `OWNER`, or an associative and commutative kernel of two values.
        shape: Makes each value a vector. It is a length, or a function that takes the plugin and gives one.
        one_way: A copy tells its owner and is told nothing, which halves the messages.
        idempotent: Whether your own `merge(x, x)` is x. If it is not given, the engine guesses from small numbers,
            and stops the run if a real value would be counted twice.
        along: A kernel of a value and a weight, which gives what that value offers at the far end of such an edge.
            With the plugin's method `alone(self, g, vertices)`, for the values that vertices have without any edge,
            it lets the engine repair the answer under updates. `merge` must be `grape.MIN`, `MAX` or `OR`.

    >>> class InDegree(grape.Algorithm):
    ...     count = grape.Variable(np.int64, 0, grape.SUM)
    ...     def peval(self, g):
    ...         for u in range(g.inner):
    ...             self.count[g.neighbors(u)] += 1
    ...     def inceval(self, g, changed):
    ...         pass
    >>> grape.run(InDegree, nx.DiGraph([(1, 3), (2, 3)]), fragments=2).to_dict()
    {1: 0, 2: 0, 3: 2}
    """

    def __init__(
        self,
        dtype: Any,
        initial: Any = None,
        merge: MergeRule = OWNER,
        *,
        shape: Shape = (),
        one_way: bool = False,
        idempotent: bool | None = None,
        along: Callable[[Any, float], Any] | None = None,
    ) -> None:
        self.holds_vertices = dtype is Vertex
        if self.holds_vertices and initial is None and merge is not MIN:
            initial = -1
        super().__init__(_plain_type(np.int64 if self.holds_vertices else dtype), shape)
        self.merge = merge_rule(merge, self.dtype)
        self.initial = _initial_value(initial, self.merge, self.dtype)
        if one_way and merge is OWNER:
            raise GrapeError("one_way sends from copies to owners, so it cannot go with grape.OWNER")
        if along is not None and (merge not in (MIN, MAX, OR) or shape != ()):
            raise GrapeError("along= goes with a single number that merges by grape.MIN, MAX or OR")
        self.one_way, self.idempotent = one_way, idempotent
        self.along = None if along is None else binary_kernel(along)

    def __set__(self, instance: Any, value: Any) -> None:
        values = self.__get__(instance)
        if value is not values:
            values[...] = exactly(value, self.dtype, self.name)


class Waiting(Protocol):
    """A fragment's view of a `Queue`, for plain Python and kernels.

    >>> @grape.kernel
    ... def first(queue: grape.Waiting) -> int:
    ...     return queue.pop() if queue else -1
    """

    def push(self, vertex: int) -> None:
        """Have a local vertex wait with the value that it has now. One that waits already moves up.

        An outer vertex does not wait: its value goes to its owner.
        """

    def push_all(self, vertices: Array) -> None:
        """Push each of an array of vertices."""

    def __bool__(self) -> bool:
        """Whether a vertex is due in this superstep, as in `while queue:`."""

    def pop(self) -> int:
        """Remove a vertex that is due, and among the best."""

    def reaches(self, value: float, work: int, redone: int) -> bool:
        """For a kernel that goes on from the popped vertices in an order of its own, as `bfs` does: whether this
        superstep goes as far as the value. `work` counts the vertices and edges that the kernel has scanned since it
        last asked, and `redone` about how many of those it had scanned before."""


class Queue(Declaration[Waiting]):
    """Vertices that wait to be worked on, best first: the least value under `MIN`, and the greatest under `MAX`.

    The engine keeps all fragments at about the same value, so that few do work that another's news would undo. It
    calls IncEval again, with `changed` perhaps empty, for as long as a vertex waits. The order is not exact, so a
    vertex whose value gets better after it was popped must be pushed again.

    Args:
        variable: The plugin's `Variable` of single numbers that sets the order.

    >>> class Hops(grape.Algorithm):
    ...     hops = grape.Variable(np.int32, merge=grape.MIN)
    ...     queue = grape.Queue(hops)
    ...     def peval(self, g):
    ...         self.hops[g.find(0)] = 0
    ...         self.inceval(g, g.find(0))
    ...     def inceval(self, g, changed):
    ...         self.queue.push_all(changed)
    ...         while self.queue:
    ...             u = self.queue.pop()
    ...             for v in g.neighbors(u):
    ...                 if self.hops[u] + 1 < self.hops[v]:
    ...                     self.hops[v] = self.hops[u] + 1
    ...                     self.queue.push(v)
    >>> grape.run(Hops, nx.cycle_graph(5), fragments=2).to_dict()
    {0: 0, 1: 1, 2: 2, 3: 2, 4: 1}
    """

    def __init__(self, variable: Variable) -> None:
        if not isinstance(variable, Variable):
            raise GrapeError("grape.Queue takes a variable of the class, as in queue = grape.Queue(distance)")
        if variable.merge not in (MIN, MAX) or variable.shape != () or variable.dtype.kind not in "iuf":
            raise GrapeError("grape.Queue needs a variable of single numbers that merges by grape.MIN or grape.MAX")
        super().__init__(np.int32, ())
        self.variable = variable


class Total(Protocol):
    """A fragment's view of an `Aggregate`."""

    value: Any
    """The merge of all that was added in the latest superstep in which anything was."""

    def add(self, value: Any) -> None:
        """Contribute to the `value` of the next superstep."""


class Aggregate(Declaration[Total]):
    """One value for the whole graph: fragments `add` to it, and from the next superstep all see its `value`.

    Args:
        dtype: A NumPy type, perhaps a record.
        initial: As for `Variable`.
        merge: As for `Variable`, but there is no `OWNER`.
        shape: As for `Variable`. With None, the value takes the shape of what is added in that superstep.

    >>> class Degrees(grape.Algorithm):
    ...     _histogram = grape.Aggregate(np.int64, shape=None)
    ...     def peval(self, g):
    ...         self._histogram.add(np.bincount(np.diff(g.offsets[: g.inner + 1]), minlength=4))
    ...     def assemble(self, partials):
    ...         return self._histogram.value.tolist()
    >>> grape.run(Degrees, nx.star_graph(3), fragments=2).value
    [0, 3, 0, 1]
    """

    def __init__(self, dtype: Any, initial: Any = None, merge: MergeRule = SUM, *, shape: Shape | None = ()) -> None:
        if merge is OWNER:
            raise GrapeError("an aggregate has no owner: use grape.MIN, MAX, SUM, OR or a kernel")
        super().__init__(_plain_type(dtype), shape)
        self.merge = merge_rule(merge, self.dtype)
        self.initial = _initial_value(initial, self.merge, self.dtype)


class Mailbox(Protocol):
    """A fragment's view of a `Messages`."""

    received: tuple[Array, Array]
    """(vertices, values) of what the superstep before sent to inner vertices, ordered by index and then by value."""

    def send(self, indices: Any, values: Any) -> None:
        """Send a value, or one for each, to these vertices of the whole graph. The arrays are copied."""


class Messages(Declaration[Mailbox]):
    """Values that are sent to any vertices by index, and reach their owners' next IncEval.

    Args:
        dtype: A NumPy type, perhaps a record.
        merge: A rule as for `Variable`, which leaves one message for each vertex. It is applied before they travel too.
        shape: As for `Variable`.

    >>> class CountByParity(grape.Algorithm):
    ...     count = grape.Variable(np.int64)
    ...     _ones = grape.Messages(np.int64, grape.SUM)
    ...     def peval(self, g):
    ...         self._ones.send(g.index[: g.inner] % 2, 1)
    ...     def inceval(self, g, changed):
    ...         vertices, totals = self._ones.received
    ...         self.count[vertices] = totals
    >>> grape.run(CountByParity, nx.path_graph(5), fragments=3).to_dict()
    {0: 3, 1: 2, 2: 0, 3: 0, 4: 0}
    """

    def __init__(self, dtype: Any, merge: MergeRule | None = None, *, shape: Shape = ()) -> None:
        if merge is OWNER:
            raise GrapeError("messages have no owner's value: use grape.MIN, MAX, SUM, OR, a kernel, or no merge")
        super().__init__(_plain_type(np.int64 if dtype is Vertex else dtype), shape)
        self.merge = None if merge is None else merge_rule(merge, self.dtype)


class ListAccess(Protocol):
    """A fragment's view of a `Lists`."""

    fetched: tuple[Array, Array]
    """(offsets, items) of the lists last fetched: the i-th is `items[offsets[i]:offsets[i + 1]]`."""

    def offer(self, offsets: Array, items: Array) -> None:
        """Give each inner vertex u the list `items[offsets[u]:offsets[u + 1]]`. The arrays are not copied."""

    def fetch(self, indices: Array) -> None:
        """Ask for the lists of these vertices of the whole graph. The next superstep's IncEval has them."""


class Lists(Declaration[ListAccess]):
    """A list of numbers for each vertex, kept by its owner and sent only to the fragments that ask.

    Args:
        dtype: The NumPy type of the items.

    >>> class NeighborsOfFirst(grape.Algorithm):
    ...     _lists = grape.Lists(np.int64)
    ...     def peval(self, g):
    ...         self._lists.offer(g.offsets, g.index[g.targets])
    ...         self._lists.fetch([0])
    ...     def inceval(self, g, changed):
    ...         pass
    ...     def partial(self, g):
    ...         offsets, items = self._lists.fetched
    ...         return items.tolist()
    >>> grape.run(NeighborsOfFirst, nx.cycle_graph(5), fragments=2).value
    [[1, 4], [1, 4]]
    """

    def __init__(self, dtype: Any = np.int32) -> None:
        super().__init__(dtype, ())


def declared(plugin: type) -> dict[str, Declaration[Any]]:
    members = {name: value for base in reversed(plugin.__mro__) for name, value in vars(base).items()}
    return {name: value for name, value in members.items() if isinstance(value, Declaration)}


def _plain_type(given: Any) -> np.dtype[Any]:
    dtype = np.dtype(given)
    if dtype.kind not in "biufcV" or dtype.hasobject or dtype.subdtype or dtype == "f2":
        raise GrapeError(f"values must be numbers, booleans or records of them, not {dtype}")
    return dtype


def _initial_value(given: Any, merge: Merge, dtype: np.dtype[Any]) -> Any:
    if given is None:
        return identity(merge, dtype)
    try:
        held = exactly(given, dtype, "the initial value")
    except (ValueError, TypeError, OverflowError):
        raise GrapeError(f"{dtype} cannot hold the initial value {given!r}. Change one of the two") from None
    refuse_nan("the initial value", merge, held)
    return given
