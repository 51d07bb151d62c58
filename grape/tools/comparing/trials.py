"""Timing an algorithm on one partition after another, and checking that the answers agree."""

from dataclasses import replace

from grape.engine.evaluation import evaluate
from grape.engine.observers.timeline import Timeline
from grape.engine.query import Query
from grape.errors import GrapeError
from grape.graph.partition import Partition
from grape.jobs.binding import bind_parameters
from grape.loading.building.graph import Graph
from grape.mpi.communicator import Communicator
from grape.options import RunOptions
from grape.plugin import registry
from grape.plugin.algorithm import Algorithm
from grape.plugin.parameters import bound
from grape.request import CompareRequest
from grape.results.agreement import distributed_difference
from grape.results.answer import Answer
from grape.tools.comparing.comparison import Row
from grape.tools.comparing.timing import timed


class Trials:
    def __init__(self, request: CompareRequest, comm: Communicator) -> None:
        self.plugin = registry.find("algorithm", request.algorithm, Algorithm)
        self._name, self.values = registry.title(request.algorithm), bound(self.plugin, request.parameters)
        self._seed, self._comm = request.graph.partitioning.seed, comm
        self._first: tuple[str, Answer] | None = None
        self._answers = 0

    def bind(self, graph: Graph) -> list[str]:
        """Settle the parameters for this graph. Gives the notes on them."""
        notes: list[str] = []
        self.values = bind_parameters(self.plugin, self.values, graph, self._comm, notes)
        return notes

    def run(self, partition: Partition, options: RunOptions, name: str) -> Row:
        """The figures of the algorithm on these fragments, which an error calls by `name`."""

        def evaluated(timeline: Timeline) -> tuple[Query, Answer]:
            partition.derived.clear()  # each run pays for its own preparation
            query = Query(self.plugin, self.values, self._seed)
            return query, evaluate(query, partition, options, timeline)[0]

        (query, answer), timing = timed(evaluated, "evaluate", self._comm)
        self._check(answer, name)
        return {
            "supersteps": query.superstep,
            "message_bytes": self._comm.sum(query.message_bytes),
            "bytes_sent": answer.stats["bytes_sent"],
            "bytes_delivered": answer.stats["bytes_delivered"],
            **timing.as_cells("evaluate_seconds"),
        }

    def agreement(self) -> list[str]:
        """A line on the answers, if there were several."""
        traits = self.plugin._traits
        if self._answers < 2:
            return []
        if traits.partition_dependent:
            return [f"The answers were not compared: {self._name} declares that they depend on the partition."]
        within = f", within its tolerance of {traits.tolerance:g}" if traits.tolerance else ""
        return [f"All {self._answers} answers of {self._name} agreed{within}."]

    def _check(self, answer: Answer, name: str) -> None:
        self._answers += 1
        if self.plugin._traits.partition_dependent:
            return
        answer = replace(answer, listing=None)  # a listing would keep its fragments in memory
        if self._first is None:
            self._first = name, answer
        elif text := distributed_difference(self._first[1], answer, self.plugin._traits.tolerance, self._comm):
            raise GrapeError(
                f"the answers with {self._first[0]} and {name} disagree: {text}. Try `grape check` on the plugin"
            )
