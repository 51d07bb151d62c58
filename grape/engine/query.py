"""What is evaluated: a plugin with its parameters."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from grape.graph.partition import Partition
from grape.loading.building.views import viewed
from grape.mpi.communicator import Communicator, Meter
from grape.plugin.algorithm import Algorithm
from grape.plugin.needs import Needs


@dataclass
class Query:
    """A plugin with its parameters, and how far its run has come."""

    plugin: type[Algorithm]
    parameters: dict[str, Any]
    seed: int
    superstep: int = 0  # those that are over, on all levels of contraction
    traffic: Meter = field(default_factory=Meter)  # of this rank's exchanges
    message_bytes: int = 0  # between fragments, also those on this rank

    @cached_property
    def needs(self) -> Needs:
        return Needs.of(self.plugin, self.parameters)

    def view_of(self, partition: Partition, comm: Communicator) -> Partition:
        """The graph with the edges that the plugin needs. Collective."""
        seen = viewed(partition, self.needs.view(partition.facts), comm)
        self.needs.check(seen.facts)
        return seen
