"""Where a converted graph's fragments are kept: in this process, or on ranks that were started for them."""

from typing import Any

import grape
from grape.arrays import Array
from grape.engine.evaluation import evaluate
from grape.engine.observers.timeline import Timeline
from grape.jobs.loading import load_fragments
from grape.loading.shipment import Shipment
from grape.mpi.communicator import Communicator
from grape.options import RunOptions
from grape.plugin import registry
from grape.plugin.parameters import bound
from grape.request import GraphRequest


class InProcess:
    """In this process alone, also where mpirun has started several. It does not start MPI.

    It evaluates without `grape.run`, whose requests, statistics and guards are half of a call on a small graph.
    """

    def __init__(self, shipment: Shipment, reading: dict[str, Any]) -> None:
        comm = Communicator()
        self._graph = load_fragments(GraphRequest.of(shipment, **reading), Timeline(comm))

    def run(self, algorithm: Any, seed: int = 0, **parameters: Any) -> dict[str, Array]:
        graph, plugin = self._graph, registry.find("algorithm", algorithm, grape.Algorithm)
        query = graph.query(plugin, bound(plugin, parameters), seed, notes=[])
        answer = evaluate(query, graph.partition, RunOptions(seed=seed), Timeline(graph.comm))[0]
        return answer.gathered(graph.comm, listing=True).to_numpy()


class OnRanks:
    """On ranks of their own, which end when this is collected."""

    def __init__(self, shipment: Shipment, reading: dict[str, Any], ranks: int) -> None:
        self._graph = grape.load(shipment, ranks=ranks, **reading)

    def run(self, algorithm: Any, **parameters: Any) -> dict[str, Array]:
        return grape.run(algorithm, self._graph, listing=True, progress=False, **parameters).to_numpy()
