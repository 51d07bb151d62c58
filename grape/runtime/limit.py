"""Stopping a plugin that does not converge."""

import numpy as np

from grape.errors import GrapeError
from grape.fragments.ids import VertexIds
from grape.runtime.channels import VariableChannel
from grape.runtime.fixpoint import Observer
from grape.runtime.worker import AGAIN, FIRST_CHANNEL_BIT, Worker
from grape.transport.communicator import Communicator


class NoConvergence(GrapeError):
    pass


def default_limit(vertices: int) -> int:
    """News may cross a border at every step of the longest path, and in several phases."""
    return 10_000 + 10 * vertices


class Limit(Observer):
    def __init__(self, supersteps: int, ids: VertexIds, comm: Communicator) -> None:
        self._supersteps, self._ids, self._comm = supersteps, ids, comm

    def after_superstep(self, workers: list[Worker], flags: int) -> None:
        if workers[0].query.superstep <= self._supersteps:
            return
        worker = workers[0]
        indices = np.concatenate([np.empty(0, np.int64), *(seat.g.index for seat in worker.seats)])
        moving = []
        for tag, (name, channel) in enumerate(worker.channels.items()):
            if flags >> FIRST_CHANNEL_BIT + tag & 1 and channel.is_news:
                altered = self._comm.allgatherv(indices[channel.altered[:1]])
                shown = isinstance(channel, VariableChannel) and len(altered)
                moving.append(f"{name} (at vertex {self._ids[altered[0]]!r})" if shown else name)
        causes = [f"{', '.join(moving)} keeps changing"] * bool(moving) + ["it keeps calling g.again()"] * bool(
            flags & AGAIN
        )
        cause = " and ".join(causes) or "the plugin still has work"
        raise NoConvergence(
            f"no fixpoint after {self._supersteps:,} supersteps: {cause}. "
            "Values must move one way only. If the run needs more supersteps, raise --max-supersteps"
        )
