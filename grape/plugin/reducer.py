"""The base class of reducers: the MUD model of "Mapreduce With Parallelizable Reduce"."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

from grape.arrays import Array
from grape.errors import GrapeError
from grape.plugin.traits import Plugin


class Edge(NamedTuple):
    source: Any
    target: Any
    weight: float


class VertexItem(NamedTuple):
    id: Any
    degree: int


def _made_when_used(name: str) -> Any:
    return cached_property(lambda items: items._makers[name]())


class _Items:
    """A batch of items as arrays, each made only if `map` uses it."""

    hash: Array = _made_when_used("hash")

    def __init__(self, count: int, **makers: Callable[[], Any]) -> None:
        self._count, self._makers = count, makers

    def __len__(self) -> int:
        return self._count


class Edges(_Items):
    """A batch of edges for a reducer with `batched=True`. Each edge of the graph is in one batch.

    Attributes:
        source: The ids of the near ends, as int64 or as Python objects. Without direction, those of the smaller ends.
        target: The ids of the other ends.
        weight: As float64, and 1 in a graph without weights.
        hash: A seeded uint64 for each edge that depends on its ids alone: without direction, in any order.

    >>> class Heaviest(grape.Reducer, batched=True):
    ...     merge = grape.MAX
    ...     def map(self, edges: grape.Edges):
    ...         return edges.weight
    >>> grape.run(Heaviest, "karate").value
    7.0
    """

    source: Array = _made_when_used("source")
    target: Array = _made_when_used("target")
    weight: Array = _made_when_used("weight")

    def _each(self) -> Any:
        return map(Edge, self.source.tolist(), self.target.tolist(), self.weight.tolist())


class Vertices(_Items):
    """A batch of vertices for a reducer with `batched=True` and `over = "vertices"`.

    Attributes:
        id: As int64, or as Python objects.
        degree: As NetworkX counts it: arcs in and out, and a loop twice.
        hash: A seeded uint64 for each vertex that depends on its id alone.
        upward: Its neighbours of higher degree, for a reducer with `neighbors=True`.

    >>> class LargestDegree(grape.Reducer, batched=True):
    ...     over, merge = "vertices", grape.MAX
    ...     def map(self, vertices: grape.Vertices):
    ...         return vertices.degree
    >>> grape.run(LargestDegree, "karate").value
    17
    """

    id: Array = _made_when_used("id")
    degree: Array = _made_when_used("degree")

    @cached_property
    def upward(self) -> tuple[Array, Array, Array]:
        """For a reducer with `neighbors=True`: (standing, offsets, neighbours), ignoring direction and loops.

        A vertex's standing is its place among all vertices by rising degree. Vertex i of the batch has
        `neighbours[offsets[i]:offsets[i + 1]]`: the sorted standings of its neighbours that stand higher.
        """
        if "upward" not in self._makers:
            raise GrapeError("vertices.upward needs neighbors=True in the reducer's class line")
        return self._makers["upward"]()

    def _each(self) -> Any:
        return map(VertexItem, self.id.tolist(), self.degree.tolist())


class Shape(NamedTuple):
    """What a reducer declares in its class line, besides the traits of any plugin."""

    keyed: bool = False
    batched: bool = False
    summed: bool = False
    neighbors: bool = False


class Reducer(Plugin):
    """Maps each item to a message, merges the messages in any order and grouping, and finishes the last one.

    Keywords in the class line, as in `class Mine(grape.Reducer, keyed=True)`, say what kind it is.

    Keyword Args:
        keyed (bool): `map` yields (key, message) pairs, each key is reduced by itself, and the result is a dictionary.
        batched (bool): `map` takes `grape.Edges` or `grape.Vertices`, and gives arrays of messages, or of keys and
            messages.
        summed (bool): The result is the sum of the keys' results.
        neighbors (bool): The vertices come with their neighbours of higher degree.

    >>> class Strength(grape.Reducer, keyed=True):
    ...     def map(self, edge):
    ...         yield edge.source, edge.weight
    ...         yield edge.target, edge.weight
    ...     def merge(self, a, b):
    ...         return a + b
    >>> grape.run(Strength, "lesmis").value["Valjean"]
    158.0
    """

    _shape: ClassVar[Shape] = Shape()
    over: ClassVar[Any] = "edges"
    """"edges" or "vertices"."""

    merge: ClassVar[Any] = None
    """A method `merge(self, a, b)` that is associative and commutative. Or, to merge the numbers of messages one
    by one in compiled code, `grape.SUM`, `MIN`, `MAX`, `OR` or a kernel."""

    def __init_subclass__(cls, **keywords: Any) -> None:
        cls._shape = cls._shape._replace(**{name: keywords.pop(name) for name in Shape._fields if name in keywords})
        super().__init_subclass__(**keywords)

    def map(self, item: Any) -> Any:
        """The message for an item: an edge with `source`, `target` and `weight`, or a vertex with `id` and `degree`."""
        raise NotImplementedError(f"{type(self).__name__} must define map(self, item)")

    def finish(self, message: Any) -> Any:
        """The result for one key. If batched, keyed and compiled, it takes and gives arrays with a row for each key."""
        return message

    def passes(self, vertices: Vertices) -> float:
        """With `neighbors`: how many passes these vertices' messages need so as to fit in memory.

        The engine adds these up, and maps every item once for each pass, as `map(items, number, of)`.
        A key's messages must all come in one pass.
        """
        return 0.0
