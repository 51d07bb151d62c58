"""Evaluating one bundle: calling the plugin on each of its fragments, and making and taking its messages."""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any

import numpy as np

from grape.arrays import Array
from grape.errors import GrapeError
from grape.fragments.bundle import Bundle
from grape.fragments.cutting import Partition
from grape.plugin.algorithm import Algorithm
from grape.plugin.faults import blamed_on_plugin, plugin_fault
from grape.plugin.fragment import Fragment
from grape.plugin.parameters import instance_of, uninitialised
from grape.plugin.state import OWNER, SEAT, Aggregate, Lists, Shared, Variable, declared
from grape.runtime.border import in_order, marks_for
from grape.runtime.channels import NO_VERTICES, TO_COPIES, TO_OWNERS, AggregateChannel, Channel, VariableChannel
from grape.runtime.shelves import ListsChannel
from grape.transport.communicator import Meter, PackedMessages

# The flags that travel with a shuffle. Above them is a bit for each channel that has news.
RAN, AGAIN, STOP, PHASE, NEWS, SAVE, QUIT, PULSE = (1 << bit for bit in range(8))
FIRST_CHANNEL_BIT, MAX_CHANNELS = 8, 55
_NO_BYTES = np.empty(0, np.uint8)


@dataclass
class Query:
    """A plugin with its parameters, and how far its run has come."""

    plugin: type[Algorithm]
    parameters: dict[str, Any]
    seed: int
    superstep: int = 0
    traffic: Meter = field(default_factory=Meter)  # of this rank's shuffles
    message_bytes: int = 0  # between fragments, also those on this rank


class Seat(dict[str, Any]):
    """One fragment's place in a worker. As a dictionary, it has the fragment's part of each channel."""

    def __init__(self, worker: "Worker", number: int, partition: Partition) -> None:
        self._worker, self.number = worker, number
        self.begin, self.end = worker.bundle.bases[number : number + 2].tolist()
        self.seed = worker.query.seed
        self.reported: Array | None = None
        self.g = Fragment(worker.bundle.fragments[number], partition, worker.query.plugin._traits.weights, self)
        self.plugin = instance_of(worker.query.plugin, {**worker.query.parameters, SEAT: self})
        for name, value in vars(self.plugin).items():
            if isinstance(value, Shared):
                raise GrapeError(f"{name}: declare a {type(value).__name__} in the class body, and not in __init__")

    def __missing__(self, name: str) -> Any:
        channel = self._worker.channels[name]
        if isinstance(channel, VariableChannel):
            self[name] = channel.values[self.begin : self.end]
        else:
            self[name] = channel.shelves[self.number] if isinstance(channel, ListsChannel) else channel
        return self[name]

    @property
    def superstep(self) -> int:
        return self._worker.query.superstep

    def again(self) -> None:
        self._worker.flags |= AGAIN

    def stop(self) -> None:
        self._worker.flags |= STOP

    def report(self, vertices: Array) -> None:
        vertices = np.array(vertices, np.int32, ndmin=1)
        self.reported = vertices if self.reported is None else np.concatenate((self.reported, vertices))

    def changed(self, variable: Array) -> Array:
        name = next((name for name, values in self.items() if values is variable), None)
        if name is None:
            raise TypeError("g.changed takes one of the plugin's variables, as in g.changed(self.distance)")
        return self.part_of(in_order(self._worker.channels[name].altered, self._worker.marks))

    def border(self) -> Array:
        bundle = self._worker.bundle
        both = (side.first[self.begin : self.end] >= 0 for side in (bundle.copies, bundle.owners))
        return np.flatnonzero(np.logical_or(*both)).astype(np.int32)

    def part_of(self, vertices: Array) -> Array:
        """This fragment's share of some sorted vertices of the bundle, as local ones."""
        if len(self._worker.seats) == 1:
            return vertices
        low, high = vertices.searchsorted(np.array((self.begin, self.end), np.int32))
        return vertices[low:high] - np.int32(self.begin)


class Worker:
    def __init__(self, query: Query, bundle: Bundle, partition: Partition) -> None:
        self.query, self.bundle = query, bundle
        self.peers = len(bundle.copies.starts) - 1
        self.flags = 0
        self.marks = marks_for(int(bundle.bases[-1]))
        self.changed = NO_VERTICES
        self.around: Callable[[Seat, str, Callable[[], Any]], Any] | None = None  # wraps each call, for checks
        self._touched: Array | None = NO_VERTICES
        with blamed_on_plugin("starting"):
            self.channels = channels_of(query, bundle, partition)
            self.seats = [Seat(self, number, partition) for number in range(len(bundle.fragments))]
        bits = {channel: 1 << FIRST_CHANNEL_BIT + tag for tag, channel in enumerate(self.channels.values())}
        self._flowing = [[item for item in bits.items() if way in item[0].directions] for way in (0, 1)]
        self.directions = [way for way in (TO_OWNERS, TO_COPIES) if self._flowing[way]] or [TO_OWNERS]
        self._settling = [channel for channel in bits if channel.settles]
        self._lists = [channel for channel in bits if isinstance(channel, ListsChannel)]

    def peval(self) -> None:
        self._call_each([(seat, ()) for seat in self.seats], "peval")

    def inceval(self, everywhere: bool) -> None:
        calls = []
        for seat in self.seats:
            changed = seat.part_of(self.changed)
            if everywhere or len(changed) or any(lists.shelves[seat.number].arrived for lists in self._lists):
                calls.append((seat, (changed,)))
        self._call_each(calls, "inceval")

    def next_phase(self) -> None:
        if any(self._call_each([(seat, ()) for seat in self.seats], "next_phase")):
            self.flags |= PHASE

    def outgoing(self, direction: int) -> PackedMessages:
        sizes = np.zeros(self.peers + 1, np.int64)
        sending = [(c, bit) for c, bit in self._flowing[direction] if c.measure(direction, self._touched, sizes)]
        if not sending:
            return PackedMessages(_NO_BYTES, [0] * len(sizes))
        starts = list(accumulate(sizes.tolist()))
        out, cursors = np.zeros(starts[-1], np.uint8), np.array(starts)  # replicas must agree on the padding too
        for channel, bit in sending:
            channel.write(direction, out, cursors)
            self.flags |= bit | NEWS * channel.is_news
        return PackedMessages(out, starts)

    def receive(self, direction: int, incoming: PackedMessages, flags: int) -> None:
        if flags >> FIRST_CHANNEL_BIT:
            cursors = np.array(incoming.starts)
            ends = cursors[1:].copy()
            for channel, bit in self._flowing[direction]:
                if flags & bit:
                    channel.read(direction, incoming.data, cursors, ends)

    def settle(self) -> None:
        for channel in self._settling:
            channel.settle(self._touched)
        self.gather_changes()

    def gather_changes(self) -> None:
        altered = [channel.altered for channel in self.channels.values() if len(channel.altered)]
        every = altered[0] if len(altered) == 1 else np.concatenate(altered) if altered else None
        self.changed = NO_VERTICES if every is None else in_order(every, self.marks)

    def _call_each(self, calls: list[tuple[Seat, tuple[Any, ...]]], method: str) -> list[Any]:
        returned = []
        reports: list[Array] = []
        for seat, arguments in calls:
            seat.reported = None
            try:
                call = getattr(seat.plugin, method)
                if self.around:
                    returned.append(self.around(seat, method, lambda: call(seat.g, *arguments)))  # noqa: B023
                else:
                    returned.append(call(seat.g, *arguments))
            except (Exception, SystemExit) as error:
                where = f"in {method} on fragment {seat.g.number}, superstep {self.query.superstep}"
                raise plugin_fault(error, where)  # noqa: B904 (the fault has its cause)
            if seat.reported is not None:
                reports.append(seat.reported + np.int32(seat.begin) if seat.begin else seat.reported)
        self.flags |= RAN * bool(calls)
        if len(reports) < len(calls):
            self._touched = None
        else:
            self._touched = reports[0] if len(reports) == 1 else np.concatenate([NO_VERTICES, *reports])
        return returned


def channels_of(query: Query, bundle: Bundle, partition: Partition) -> dict[str, Channel]:
    shared = declared(query.plugin)
    if len(shared) > MAX_CHANNELS:
        raise GrapeError(f"a plugin can have {MAX_CHANNELS} variables at most. Join some into a vector or a record")
    sizer = uninitialised(query.plugin, query.parameters)
    # Aggregates ride on a shuffle that takes place anyway.
    merges = {item.merge for item in shared.values() if isinstance(item, Variable)}
    riding = TO_COPIES if OWNER in merges else TO_OWNERS
    channels: dict[str, Channel] = {}
    for tag, (name, item) in enumerate(shared.items()):
        if isinstance(item, Variable):
            channels[name] = VariableChannel(item, item.shape_for(sizer), tag, bundle)
        elif isinstance(item, Aggregate):
            peers = len(bundle.copies.starts) - 1
            channels[name] = AggregateChannel(item, item.shape_for(sizer), tag, peers, riding)
        elif isinstance(item, Lists):
            channels[name] = ListsChannel(item.dtype, tag, bundle, partition)
    return channels
