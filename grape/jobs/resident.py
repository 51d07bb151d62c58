"""A graph's fragments, kept in the ranks' memory from one query to the next."""

from typing import TYPE_CHECKING, Any

from grape.engine.query import Query
from grape.graph.facts import Facts
from grape.graph.partition import Partition
from grape.graph.view import View
from grape.jobs.binding import bind_parameters
from grape.loading.building.views import viewed
from grape.loading.schema import Schema
from grape.loading.source import UNUSED_WEIGHTS
from grape.mpi.communicator import Communicator
from grape.plugin.algorithm import Algorithm
from grape.plugin.needs import Needs

if TYPE_CHECKING:
    from grape.updates.graph import ChangingGraph
    from grape.updates.standing import StandingComputation
    from grape.updates.tables import UpdateReader


class ResidentGraph:
    """One rank's part of a partitioned graph. Every rank has one, and all call its methods together.

    It owns the fragments, and the views that queries derive from them, such as in-edges and halos. A query changes
    neither, so any number can follow one another. `grape.load` keeps one, and a single run makes one of its own.
    """

    def __init__(
        self, partition: Partition, comm: Communicator, schema: Schema | None = None, ignores_weights: bool = False
    ) -> None:
        self._fragments: Partition | ChangingGraph = partition
        self.comm = comm
        self.schema = schema or Schema()  # how it was read, and so how its updates are
        self.ignores_weights = ignores_weights  # those of its updates too
        self.watched: dict[int, StandingComputation] = {}  # the queries that stand on it

    @property
    def partition(self) -> Partition:
        """The graph as it is now. After an update this builds the fragments anew, so it is collective."""
        return self._fragments if isinstance(self._fragments, Partition) else self._fragments.partition

    @partition.setter
    def partition(self, partition: Partition) -> None:
        """The same fragments, with other vertex columns."""
        if isinstance(self._fragments, Partition):
            self._fragments = partition
        else:
            self._fragments.replace(partition)

    @property
    def changing(self) -> "ChangingGraph":
        """The same graph, ready for updates and for queries that stand on it."""
        from grape.updates.graph import ChangingGraph

        if isinstance(self._fragments, Partition):
            self._fragments = ChangingGraph(self._fragments, self.comm, self.ignores_weights)
        return self._fragments

    @property
    def facts(self) -> Facts:
        """Exact, and so as collective as `partition`."""
        return self.partition.facts

    @property
    def fragments(self) -> int:
        """How many fragments there are on all ranks."""
        return (self._fragments if isinstance(self._fragments, Partition) else self._fragments.at_hand).count

    def update_reader(self) -> "UpdateReader":
        from grape.updates.tables import UpdateReader

        partition = self.changing.at_hand
        ids = partition.vertex_map
        return UpdateReader(self.schema, partition.facts, ids.are_text, ids.nodes is not None, self.ignores_weights)

    def with_fragments(self, partition: Partition) -> "ResidentGraph":
        """Another graph, which was read as this one."""
        return ResidentGraph(partition, self.comm, self.schema, self.ignores_weights)

    def query(self, plugin: type[Algorithm], values: dict[str, Any], seed: int, notes: list[str]) -> Query:
        """Check a plugin's parameters against this graph. What a user should know of that is added to `notes`."""
        needs = Needs.of(plugin, values)
        if self.facts.weighted and not needs.weights:
            notes.append(UNUSED_WEIGHTS)
        merged = viewed(self.partition, View(needs.view(self.facts).repeats), self.comm)
        return Query(plugin, bind_parameters(plugin, values, merged, self.comm, notes), seed)
