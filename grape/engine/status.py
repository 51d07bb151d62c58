"""Deciding whether to go on: the one reduction that ends a superstep, and that merges the aggregates too."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from itertools import accumulate, compress
from typing import Any

import numpy as np

from grape.engine.channels.aggregates import AggregateChannel, unequal_shapes
from grape.mpi.communicator import SHORT_REDUCTION_BYTES, Communicator

_MOST_DIMENSIONS = 8


@dataclass(slots=True)
class Status:
    """What a superstep came to: first on one worker, and after the reduction on any."""

    news: bool = False  # the exchange altered a value, a vertex waits, or there are messages or lists to deliver
    again: bool = False  # a fragment called g.again(), or has named a step for the next superstep
    stop: bool = False  # a fragment called g.stop()
    new_phase: bool = False  # a fragment took a step at the fixpoint, or its next_phase returned True
    contract: bool = False  # a fragment called g.contract()
    awaits_fixpoint: bool = False  # a fragment has named a step for it


_STATUS_FLAGS = len(fields(Status))


class Reduction:
    """Its bytes are a flag each for the status, for the caller's own conditions and for each long aggregate, and then
    the short aggregates. A long one takes a further reduction, in the supersteps in which something was added to it."""

    def __init__(self, channels: Sequence[Any], conditions: int, comm: Communicator) -> None:
        """`channels` has the queues, which are always short, and then the aggregates."""
        self._comm, self._conditions = comm, slice(_STATUS_FLAGS, _STATUS_FLAGS + conditions)
        short, self._long = [], list[AggregateChannel]()
        room = SHORT_REDUCTION_BYTES - self._conditions.stop - len(channels)
        for channel in channels:
            if isinstance(channel, AggregateChannel) and (channel.aggregate.shape is None or channel.size > room):
                self._long.append(channel)
            else:
                short.append(channel)
                room -= channel.size
        self._flags = self._conditions.stop + len(self._long)
        starts = list(accumulate((channel.size for channel in short), initial=self._flags))
        self._short = list(zip(short, map(slice, starts, starts[1:]), strict=True))

    def run(self, mine: Status, conditions: list[bool]) -> tuple[Status, list[bool]]:
        """The status of all ranks, and for each condition whether it holds on any."""
        flags = [mine.news, mine.again, mine.stop, mine.new_phase, mine.contract, mine.awaits_fixpoint, *conditions]
        for channel in self._long:
            flags.append(channel.added is not None)
        data = bytes(flags)
        for channel, _ in self._short:
            data += channel.contribution()
        total = self._comm.allreduce_bytes(data, self._combine)
        flags = memoryview(total)[: self._flags].cast("?").tolist()  # type: ignore[assignment]
        for channel, span in self._short:
            channel.accept(total[span])
        if self._long:
            for channel in compress(self._long, flags[self._conditions.stop :]):
                self._reduce_long(channel)
        return Status(*flags[:_STATUS_FLAGS]), flags[self._conditions]

    def _combine(self, left: bytes, right: bytes) -> bytes:
        either = int.from_bytes(left[: self._flags]) | int.from_bytes(right[: self._flags])
        total = either.to_bytes(self._flags)
        for channel, span in self._short:
            total += channel.combine(left[span], right[span])
        return total

    def _reduce_long(self, channel: AggregateChannel) -> None:
        if channel.aggregate.shape is None:
            channel.shape = self._agreed_shape(channel)
        channel.accept(self._comm.allreduce_bytes(channel.contribution(), channel.combine))

    def _agreed_shape(self, own: AggregateChannel) -> tuple[int, ...]:
        """A shape travels as its number of dimensions and then their lengths, and as -1 where nothing was added."""

        def decoded(data: bytes) -> tuple[int, ...] | None:
            dimensions, *lengths = np.frombuffer(data, np.int64).tolist()
            return None if dimensions < 0 else tuple(lengths[:dimensions])

        def combine(left: bytes, right: bytes) -> bytes:
            one, other = decoded(left), decoded(right)
            if one is not None and other is not None and one != other:
                raise unequal_shapes(own.aggregate, one, other)
            return right if one is None else left

        mine = np.full(1 + _MOST_DIMENSIONS, -1, np.int64)
        if own.added is not None:
            mine[: 1 + len(own.shape)] = len(own.shape), *own.shape
        return decoded(self._comm.allreduce_bytes(mine.tobytes(), combine)) or ()
