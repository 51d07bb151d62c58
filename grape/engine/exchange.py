"""The exchange that follows the plugin's calls, as the rounds of one worker."""

from collections.abc import Sequence

from grape.engine.channels.variables import NO_VERTICES
from grape.engine.channels.wire import Reader
from grape.engine.shuffles.plain import Rounds, Shuffle
from grape.engine.worker import Worker


def exchange_borders(worker: Worker) -> Rounds[None]:
    """Merge the border values that changed: copies tell their owners, and then owners tell their copies."""
    channels, written, writer = worker.channels, worker.written, worker.writer
    for channel in channels.variables.values():
        channel.altered = NO_VERTICES
    if channels.to_owners:
        for channel in channels.to_owners:
            channel.tell_owners(written, writer)
        incoming = yield Shuffle.to_neighbors, writer.messages()
        if len(incoming.data):
            reader = Reader(incoming)
            for channel in channels.to_owners:
                channel.hear_from_copies(reader)
            del reader
        del incoming
    if channels.to_copies:
        for channel in channels.to_copies:
            channel.tell_copies(written, writer)
        incoming = yield Shuffle.to_neighbors, writer.messages()
        news = Reader(incoming) if len(incoming.data) else None
        for channel in channels.to_copies:
            channel.hear_from_owners(news, written)
    worker.changed = channels.altered()
    worker.status.news = len(worker.changed) > 0
    for queue in channels.queues.values():
        worker.status.news |= queue.end_superstep()


def deliver(worker: Worker, pending: Sequence[bool]) -> Rounds[None]:
    """Deliver messages and lists. `pending` says of each declaration whether any fragment of any rank used it."""
    for channel, is_pending in zip(worker.channels.remote.values(), pending, strict=True):
        channel.forget_news()
        if is_pending:
            yield from channel.deliver()
