"""The base class of partitioners, and the graph as they see it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from grape.arrays import Array
from grape.errors import GrapeError, unknown
from grape.graph.numbering import Numbering
from grape.graph.ranges import Ranges
from grape.graph.routing import Route
from grape.graph.rows import Adjacency
from grape.mpi.communicator import Communicator
from grape.plugin.parameters import REQUIRED, Parameter, parameters_of


@dataclass
class Unpartitioned:
    """A graph to divide. Vertices are indices, and edges have no direction, weight or loop.

    This rank's *own* vertices are `first` up to `last`: all of them, for a serial partitioner. The methods are
    collective: every rank must call the same ones in the same order.

    Attributes:
        vertices: How many the whole graph has.
        fragments: Into how many to divide it.
        own_degrees: The number of edges at each own vertex, in either direction.
        own_weights: The weight of each own vertex, as `--balance` defines it.
        total_weight: The sum of all vertices' weights.
        heaviest: The largest weight of any vertex.
        capacity: The weight that `--imbalance` allows a fragment.
        imbalance: That flag's value.
        seed: For all that is random.

    >>> class Runs(grape.Partitioner):
    ...     distributed = True
    ...     def assign(self, g):
    ...         ends = g.total_before(g.own_weights.sum()) + np.cumsum(g.own_weights)
    ...         return (ends - 1) * g.fragments // g.total_weight
    >>> grape.compare(nx.path_graph(10), fragments=2, partitioners=[Runs]).rows[0]["edge_cut"]
    1
    """

    vertices: int
    fragments: int
    own_degrees: Array
    own_weights: Array
    total_weight: int
    heaviest: int
    capacity: int
    imbalance: float
    seed: int
    _first: int
    _raw_rows: Adjacency
    _make_rows: Callable[[], Adjacency]
    _comm: Communicator
    _rows: Adjacency | None = None

    @property
    def first(self) -> int:
        """The index of the first own vertex."""
        return self._first

    @property
    def last(self) -> int:
        """One past the index of the last own vertex."""
        return self._first + len(self.own_weights)

    @property
    def offsets(self) -> Array:
        """Vertex `first + r` has the neighbours `targets[offsets[r]:offsets[r + 1]]`."""
        return self._own_rows().offsets

    @property
    def targets(self) -> Array:
        """The own vertices' neighbours, as indices."""
        return self._own_rows().targets

    @property
    def raw_rows(self) -> tuple[Array, Array]:
        """Offsets and targets that cost nothing to make, for sampling. They may have loops and repeats, and an edge
        of a directed graph at only one of its ends.
        """
        return self._raw_rows.offsets, self._raw_rows.targets

    @property
    def weights(self) -> Array:
        """The weights of all vertices, for a serial partitioner."""
        if len(self.own_weights) < self.vertices:
            raise GrapeError("a distributed partitioner has only g.own_weights. g.join(g.own_weights) gives them all")
        return self.own_weights

    def to_networkx(self) -> Any:
        """All vertices, and the edges of the own ones, as a NetworkX graph."""
        import networkx as nx

        graph = nx.empty_graph(self.vertices)
        sources = np.repeat(np.arange(self.first, self.last), np.diff(self.offsets))
        graph.add_edges_from(zip(sources.tolist(), self.targets.tolist(), strict=True))
        return graph

    def join(self, array: Array) -> Array:
        """Concatenate one `array` from each rank, in the order of their vertices."""
        return self._meet().allgatherv(np.asarray(array))

    def fetch(self, array: Array, indices: Array) -> Array:
        """`join(array)[indices]`, without any rank holding the joined array. Each rank gives its own `indices`."""
        comm = self._meet()
        return Ranges.of_shares(len(array), comm).fetch(np.asarray(array), np.asarray(indices), comm)

    def total(self, values: Any) -> Any:
        """The sum of all ranks' `values`, which are a number or an array."""
        return self._meet().allreduce(np.ravel(values)).reshape(np.shape(values))[()]

    def total_before(self, values: Any) -> Any:
        """As `total`, but of the ranks whose vertices come before this rank's."""
        return self._meet().exscan(np.ravel(values)).reshape(np.shape(values))[()]

    def exchange(self, rows: Array, counts: Array) -> tuple[Array, Array]:
        """Send consecutive runs of `rows` to the ranks, `counts[r]` to rank r. Gives the rows received, and counts."""
        return self._meet().alltoallv(rows, counts)

    def route(self, ranks: Array) -> Route:
        """The way of some items to these ranks, which are one for each item.

        `route.send(values)` takes a value for each item, and gives the values that arrive, by sender.
        `route.reply(answers)` takes an answer for each of those, and gives the answers to this rank's items.
        """
        comm, ranks = self._meet(needs_rows=True), np.asarray(ranks)  # so that no rank stops later to make the rows
        if np.any((ranks < 0) | (ranks >= comm.size)):
            raise ValueError(f"g.route takes ranks from 0 to {comm.size - 1}")
        return Route(ranks, comm)

    def localise(self, indices: Array, own: range) -> tuple[Array, Array]:
        """Local numbers for the indices: `own` from 0 up, and then the others, which it gives too. Not collective."""
        inner = np.arange(own.start, own.stop)
        numbering = Numbering([inner, indices])
        numbering.add(inner)
        return numbering.add(indices), numbering.keys[len(own) :].copy()

    def in_turn(self, step: Callable[[Array], Array], state: Array) -> Array:
        """Pass `state` through each rank's `step`, in the order of their vertices, and give all ranks the outcome.

        `step` must keep the shape and type of the array, and call no collective method.
        """
        return self._meet().relay(step, state)

    def _own_rows(self) -> Adjacency:
        if self._rows is None:
            self._meet(needs_rows=True)
        assert self._rows is not None
        return self._rows

    def _meet(self, needs_rows: bool = False) -> Communicator:
        """Wait for all ranks. Making the rows takes them all, but a plugin may read those on only some."""
        if self._rows is None and self._comm.any(needs_rows):
            self._rows = self._make_rows()
        return self._comm


class Partitioner:
    """Decides which fragment owns each vertex.

    An annotated attribute with a default is a parameter. It is set by `--partitioner NAME:PARAMETER=VALUE`,
    or in Python by passing an instance.

    Args:
        **parameters: Values for the parameters that are not to keep their defaults.

    >>> class Stripes(grape.Partitioner):
    ...     width: int = 1
    ...     def assign(self, g):
    ...         return np.arange(g.vertices) // self.width % g.fragments
    >>> (row,) = grape.compare(nx.path_graph(10), fragments=2, partitioners=[Stripes(width=5)]).rows
    >>> row["partitioner"], row["edge_cut"]
    ('Stripes:width=5', 1)
    """

    distributed: ClassVar[bool] = False
    """A serial partitioner runs on one rank, with all edges. A distributed one runs on all, with some each."""

    bytes_per_edge: ClassVar[int] = 16
    """Roughly what a serial partitioner needs, so that a graph that would not fit is refused beforehand."""

    rank_dependent: ClassVar[bool] = False
    """Tells `grape check` that a distributed partitioner may give another partition on another number of ranks."""

    note: str = ""
    """A word that `assign` may set, on what it decided. The summary shows it after the partitioner's name."""

    def __init__(self, **parameters: Any) -> None:
        # The engine sets the parameters before it calls this.
        vars(self).update(parameter_values(type(self), given_values(self) | parameters))

    def assign(self, g: Unpartitioned) -> Any:
        """A fragment, from 0 up to g.fragments, for each own vertex of `g`."""
        raise NotImplementedError(f"{type(self).__name__} must define assign(self, g)")

    def local_order(self, g: Unpartitioned) -> Any:
        """A key, from 0 up to 2**31, for each own vertex. A fragment numbers its vertices by key, and ties by id.

        It is called after `assign`. If a partitioner defines it, both are called even for a single fragment. With
        None, hubs come first if the graph has any, and otherwise the order is that of the ids.
        """
        return None

    def __repr__(self) -> str:
        settings = (f":{name}={value}" for name, value in given_values(self).items())
        return type(self).__name__ + "".join(settings)


def given_values(partitioner: Partitioner) -> dict[str, Any]:
    """The parameters that have been set on an instance."""
    parameters = partitioner_parameters(type(partitioner))
    return {name: value for name, value in vars(partitioner).items() if name in parameters}


def parameter_values(plugin: type[Partitioner], given: Mapping[str, Any]) -> dict[str, Any]:
    """Every parameter's value: the given one, parsed if it is text, or else its default."""
    parameters = partitioner_parameters(plugin)
    values = {name: parameter.default for name, parameter in parameters.items()}
    for name, value in given.items():
        if name not in parameters:
            raise unknown(f"parameter of the partitioner {plugin.__name__}", name, parameters)
        try:
            values[name] = parameters[name].parsed(value)
        except GrapeError as error:
            raise GrapeError(str(error).replace(parameters[name].flag, f"the partitioner's {name}", 1)) from None
    for name, value in values.items():
        if value is REQUIRED:
            raise GrapeError(f"the partitioner {plugin.__name__} needs its {name}. Add :{name}=VALUE to its name")
    return values


def partitioner_parameters(plugin: type[Partitioner]) -> dict[str, Parameter]:
    """The annotated attributes that have a default. A bare annotation only declares a type."""
    found = parameters_of(plugin).items()
    return {name: parameter for name, parameter in found if hasattr(plugin, name) and not hasattr(Partitioner, name)}
