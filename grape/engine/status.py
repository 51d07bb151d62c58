"""Deciding whether to go on: the one reduction that ends a superstep, and that merges the aggregates too."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from itertools import accumulate

import numpy as np

from grape.engine.channels.aggregates import AggregateChannel, unequal_shapes
from grape.mpi.communicator import SHORT_REDUCTION_BYTES, Communicator

_MOST_DIMENSIONS = 8


@dataclass(slots=True)
class Status:
    """What a superstep came to: first on one worker, and after the reduction on any."""

    news: bool = False  # the exchange altered a value, or there are messages or lists to deliver
    again: bool = False  # a fragment called g.again(), or has named a step for the next superstep
    stop: bool = False  # a fragment called g.stop()
    new_phase: bool = False  # a fragment took a step at the fixpoint, or its next_phase returned True
    contract: bool = False  # a fragment called g.contract()
    awaits_fixpoint: bool = False  # a fragment has named a step for it


_STATUS_FLAGS = len(fields(Status))


class Reduction:
    """Its bytes are a flag each for the status, for the caller's own conditions and for each long aggregate, and then
    the short aggregates. A long one takes a further reduction, in the supersteps in which something was added to it."""

    def __init__(self, replicas: Sequence[Sequence[AggregateChannel]], conditions: int, comm: Communicator) -> None:
        """`replicas` has the aggregates of each bundle that this rank evaluates, its own first."""
        self._comm, self._conditions = comm, slice(_STATUS_FLAGS, _STATUS_FLAGS + conditions)
        self._short: list[Sequence[AggregateChannel]] = []
        self._long: list[Sequence[AggregateChannel]] = []
        room = SHORT_REDUCTION_BYTES - self._conditions.stop - len(replicas[0])
        for channels in zip(*replicas, strict=True):
            if channels[0].aggregate.shape is not None and channels[0].size <= room:
                self._short.append(channels)
                room -= channels[0].size
            else:
                self._long.append(channels)
        self._flags = self._conditions.stop + len(self._long)
        starts = list(accumulate((channels[0].size for channels in self._short), initial=self._flags))
        self._spans = list(map(slice, starts, starts[1:]))

    def run(self, mine: Status, conditions: list[bool]) -> tuple[Status, list[bool]]:
        """The status of all ranks, and for each condition whether it holds on any."""
        flags = [mine.news, mine.again, mine.stop, mine.new_phase, mine.contract, mine.awaits_fixpoint, *conditions]
        for channels in self._long:
            flags.append(channels[0].added is not None)
        data = bytes(flags)
        for channels in self._short:
            data += channels[0].contribution()
        total = self._comm.allreduce_bytes(data, self._combine)
        flags = list(map(bool, total[: self._flags]))
        for channels, span in zip(self._short, self._spans, strict=True):
            for channel in channels:
                channel.accept(total[span])
        for channels, was_added in zip(self._long, flags[self._conditions.stop :], strict=True):
            if was_added:
                self._reduce_long(channels)
        return Status(*flags[:_STATUS_FLAGS]), flags[self._conditions]

    def _combine(self, left: bytes, right: bytes) -> bytes:
        either = int.from_bytes(left[: self._flags]) | int.from_bytes(right[: self._flags])
        total = either.to_bytes(self._flags)
        for channels, span in zip(self._short, self._spans, strict=True):
            total += channels[0].combine(left[span], right[span])
        return total

    def _reduce_long(self, channels: Sequence[AggregateChannel]) -> None:
        own = channels[0]
        if own.aggregate.shape is None:
            shape = self._agreed_shape(own)
            for channel in channels:
                channel.shape = shape
        total = self._comm.allreduce_bytes(own.contribution(), own.combine)
        for channel in channels:
            channel.accept(total)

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
