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

    def __init__(self, workers: Sequence[Sequence[Any]], conditions: int, comm: Communicator) -> None:
        """`workers` has each one's queues, which are always short, and then its aggregates. Only the first worker's
        contribute, and all take the outcome."""
        self._comm, self._conditions = comm, slice(_STATUS_FLAGS, _STATUS_FLAGS + conditions)
        short, self._long = [], list[Sequence[AggregateChannel]]()
        room = SHORT_REDUCTION_BYTES - self._conditions.stop - len(workers[0])
        for channels in zip(*workers, strict=True):
            own = channels[0]
            if isinstance(own, AggregateChannel) and (own.aggregate.shape is None or own.size > room):
                self._long.append(channels)
            else:
                short.append(channels)
                room -= own.size
        self._flags = self._conditions.stop + len(self._long)
        starts = list(accumulate((channels[0].size for channels in short), initial=self._flags))
        self._short = list(zip(short, map(slice, starts, starts[1:]), strict=True))

    def run(self, mine: Status, conditions: list[bool]) -> tuple[Status, list[bool]]:
        """The status of all ranks, and for each condition whether it holds on any."""
        flags = [mine.news, mine.again, mine.stop, mine.new_phase, mine.contract, mine.awaits_fixpoint, *conditions]
        for channels in self._long:
            flags.append(channels[0].added is not None)
        data = bytes(flags)
        for channels, _ in self._short:
            data += channels[0].contribution()
        total = self._comm.allreduce_bytes(data, self._combine)
        flags = memoryview(total)[: self._flags].cast("?").tolist()  # type: ignore[assignment]
        for channels, span in self._short:
            for channel in channels:
                channel.accept(total[span])
        if self._long:
            for channels in compress(self._long, flags[self._conditions.stop :]):
                self._reduce_long(channels)
        return Status(*flags[:_STATUS_FLAGS]), flags[self._conditions]

    def _combine(self, left: bytes, right: bytes) -> bytes:
        either = int.from_bytes(left[: self._flags]) | int.from_bytes(right[: self._flags])
        total = either.to_bytes(self._flags)
        for channels, span in self._short:
            total += channels[0].combine(left[span], right[span])
        return total

    def _reduce_long(self, channels: Sequence[AggregateChannel]) -> None:
        own = channels[0]
        if own.aggregate.shape is None:
            own.shape = self._agreed_shape(own)
        total = self._comm.allreduce_bytes(own.contribution(), own.combine)
        for channel in channels:
            channel.shape = own.shape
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
