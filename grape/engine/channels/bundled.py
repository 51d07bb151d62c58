"""All the channels of one plugin on one bundle."""

from typing import Any

import numpy as np

from grape.arrays import Array
from grape.engine.channels.aggregates import AggregateChannel, aggregate_channel
from grape.engine.channels.border import VertexSorter
from grape.engine.channels.lists import ListsChannel
from grape.engine.channels.messages import MessageChannel
from grape.engine.channels.queues import QueueChannel
from grape.engine.channels.variables import NO_VERTICES, VariableChannel
from grape.errors import GrapeError
from grape.graph.bundle import Bundle
from grape.graph.partition import Partition
from grape.plugin.parameters import uninitialised
from grape.plugin.state import Aggregate, Lists, Messages, Queue, Variable, declared


class Channels:
    def __init__(self, plugin: type, parameters: dict[str, Any], bundle: Bundle, partition: Partition) -> None:
        self.variables: dict[str, VariableChannel] = {}
        self.aggregates: dict[str, AggregateChannel] = {}
        self.queues: dict[str, QueueChannel] = {}
        self.remote: dict[str, MessageChannel | ListsChannel] = {}  # those that reach beyond the border
        self.sorter = VertexSorter(int(bundle.bases[-1]))
        with_parameters: Any = uninitialised(plugin, parameters)
        for name, item in declared(plugin).items():
            shape = item.shape_for(with_parameters)
            if isinstance(item, Variable):
                self.variables[name] = VariableChannel(item, shape, len(self.variables), bundle)
            elif isinstance(item, Aggregate):
                self.aggregates[name] = aggregate_channel(item, shape)
            elif isinstance(item, Messages):
                self.remote[name] = MessageChannel(item, shape, bundle, partition)
            elif isinstance(item, Lists):
                self.remote[name] = ListsChannel(item, bundle, partition)
        for name, item in declared(plugin).items():
            if isinstance(item, Queue):
                self.queues[name] = QueueChannel(self._ordering(item), bundle, partition)
        self.reduced: list[Any] = [*self.queues.values(), *self.aggregates.values()]  # at the end of a superstep
        self.to_owners = [channel for channel in self.variables.values() if channel.tells_owners]
        self.to_copies = [channel for channel in self.variables.values() if channel.tells_copies]

    def altered(self) -> Array:
        """The bundle's vertices at which the latest exchange altered any variable, in order."""
        altered = NO_VERTICES
        for channel in self.variables.values():
            if len(channel.altered):
                altered = np.concatenate((altered, channel.altered)) if len(altered) else channel.altered
        return self.sorter.distinct(altered)

    def has_work(self, place: int) -> bool:
        """Whether a vertex waits in this fragment, or it got messages or lists."""
        for queue in self.queues.values():
            if place in queue.holding:
                return True
        return bool(self.remote) and any(channel.has_news(place) for channel in self.remote.values())

    def load_kernels(self) -> None:
        """Have the exchange's kernels compiled or loaded now, so that no superstep waits for that."""
        for channel in self.variables.values():
            channel.load_kernels()
            self.sorter.load_kernels()
        for queue in self.queues.values():
            queue.load_kernels()

    def _ordering(self, queue: Queue) -> VariableChannel:
        """The variable is found by its name, since a subclass may have declared it anew."""
        channel = self.variables.get(queue.variable.name)
        if channel is None:
            raise GrapeError(f"{queue.name}: its variable must be declared in the class too")
        Queue(channel.variable)
        return channel
