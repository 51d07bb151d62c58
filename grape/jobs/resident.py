"""A graph's fragments, kept in the ranks' memory from one query to the next."""

from collections.abc import Callable, Sequence

from grape.fragments.cutting import Partition
from grape.fragments.graph import Facts
from grape.options import RunOptions
from grape.runtime.evaluation import Evaluation, evaluate
from grape.runtime.fixpoint import Observer
from grape.runtime.timeline import Timeline
from grape.runtime.worker import Query, Worker
from grape.transport.communicator import Communicator


class ResidentGraph:
    """One rank's part of a partitioned graph. Every rank has one, and all call its methods together.

    It owns the fragments, and the views that queries derive from them, such as in-edges and halos. A query changes
    neither, so any number can follow one another. `grape.load` keeps one, and a single run makes one of its own.
    """

    def __init__(self, partition: Partition, comm: Communicator) -> None:
        self.partition = partition
        self.comm = comm

    @property
    def facts(self) -> Facts:
        return self.partition.catalog.facts

    @property
    def fragments(self) -> int:
        """How many fragments there are on all ranks."""
        return self.partition.ownership.fragments

    def evaluate(
        self,
        query: Query,
        options: RunOptions,
        timeline: Timeline,
        observers: Sequence[Observer] = (),
        prepare: Callable[[list[Worker]], int | None] = lambda workers: None,
    ) -> Evaluation:
        """Run a plugin to its fixpoint, and assemble its answer."""
        return evaluate(query, self.partition, options, timeline, observers, prepare)

    def drop_views(self) -> None:
        """Free what earlier queries derived. The next query makes what it needs again."""
        self.partition.derived.clear()
