"""All the channels of one plugin on one bundle."""

from typing import Any

import numpy as np

from grape.arrays import Array
from grape.engine.channels.aggregates import AggregateChannel, aggregate_channel
from grape.engine.channels.border import VertexSorter
from grape.engine.channels.lists import ListsChannel
from grape.engine.channels.messages import MessageChannel
from grape.engine.channels.variables import NO_VERTICES, VariableChannel
from grape.graph.bundle import Bundle
from grape.graph.partition import Partition
from grape.plugin.parameters import uninitialised
from grape.plugin.state import Aggregate, Lists, Messages, Variable, declared


class Channels:
    def __init__(self, plugin: type, parameters: dict[str, Any], bundle: Bundle, partition: Partition) -> None:
        self.variables: dict[str, VariableChannel] = {}
        self.aggregates: dict[str, AggregateChannel] = {}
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
        self.to_owners = [channel for channel in self.variables.values() if channel.tells_owners]
        self.to_copies = [channel for channel in self.variables.values() if channel.tells_copies]

    def altered(self) -> Array:
        """The bundle's vertices at which the latest exchange altered any variable, in order."""
        altered = [channel.altered for channel in self.variables.values() if len(channel.altered)]
        if not altered:
            return NO_VERTICES
        return self.sorter.distinct(altered[0] if len(altered) == 1 else np.concatenate(altered))

    def load_kernels(self) -> None:
        """Have the exchange's kernels compiled or loaded now, so that no superstep waits for that."""
        for channel in self.variables.values():
            channel.load_kernels()
            self.sorter.distinct(NO_VERTICES)
