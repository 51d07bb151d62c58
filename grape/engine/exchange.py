"""The exchange that follows the plugin's calls. Each function takes the workers of one rank, and is collective."""

from collections.abc import Sequence
from typing import Any

from grape.engine.channels.variables import NO_VERTICES
from grape.engine.channels.wire import Reader, Writer
from grape.engine.shuffles.plain import Shuffle
from grape.engine.worker import Worker
from grape.mpi.communicator import PackedMessages


def exchange_borders(workers: Sequence[Worker], shuffle: Shuffle) -> None:
    """Merge the border values that changed: copies tell their owners, and then owners tell their copies."""
    for worker in workers:
        for channel in worker.channels.variables.values():
            channel.altered = NO_VERTICES
    if workers[0].channels.to_owners:
        _copies_tell_owners(workers, shuffle)
    if workers[0].channels.to_copies:
        _owners_tell_copies(workers, shuffle)
    for worker in workers:
        worker.changed = worker.channels.altered()


def deliver(workers: Sequence[Worker], pending: Sequence[bool], shuffle: Shuffle) -> None:
    """Deliver messages and lists. `pending` says of each declaration whether any fragment of any rank used it."""
    for name, is_pending in zip(workers[0].channels.remote, pending, strict=True):
        channels: list[Any] = [worker.channels.remote[name] for worker in workers]
        for channel in channels:
            channel.forget_news()
        if is_pending:
            channels[0].deliver(channels, shuffle)


def _copies_tell_owners(workers: Sequence[Worker], shuffle: Shuffle) -> None:
    outgoing: list[PackedMessages] = []
    for worker, neighbors in zip(workers, shuffle.neighbors, strict=True):
        writer = Writer(len(neighbors))
        for channel in worker.channels.to_owners:
            channel.tell_owners(worker.written, writer)
        outgoing.append(writer.messages())
    for worker, incoming in zip(workers, shuffle.to_neighbors(outgoing), strict=True):
        if len(incoming.data):
            reader = Reader(incoming)
            for channel in worker.channels.to_owners:
                channel.hear_from_copies(reader)


def _owners_tell_copies(workers: Sequence[Worker], shuffle: Shuffle) -> None:
    outgoing: list[PackedMessages] = []
    for worker, neighbors in zip(workers, shuffle.neighbors, strict=True):
        writer = Writer(len(neighbors))
        for channel in worker.channels.to_copies:
            channel.tell_copies(worker.written, writer)
        outgoing.append(writer.messages())
    for worker, incoming in zip(workers, shuffle.to_neighbors(outgoing), strict=True):
        reader = Reader(incoming) if len(incoming.data) else None
        for channel in worker.channels.to_copies:
            channel.hear_from_owners(reader, worker.written)
