"""Messages to any vertices: collected on each fragment, merged, sent to the owners, and handed out in order."""

from typing import Any

import numpy as np

from grape.arrays import Array, stable_sort, starts_of
from grape.engine.channels.merging import KeyedValues, merged_by_key
from grape.engine.channels.wire import Reader, Writer, as_words
from grape.engine.shuffles.plain import Rounds, Shuffle
from grape.graph.bundle import Bundle
from grape.graph.ordering import sort_ties_by_value
from grape.graph.partition import Partition
from grape.mpi.communicator import PackedMessages
from grape.plugin.merges import refuse_nan
from grape.plugin.narrowing import exactly
from grape.plugin.state import Messages


class FragmentMailbox:
    """One fragment's view of a `grape.Messages`."""

    def __init__(self, channel: "MessageChannel") -> None:
        self._channel = channel
        self.received = channel.nothing

    def send(self, indices: Any, values: Any) -> None:
        self._channel.send(indices, values)


class MessageChannel:
    """A bundle's messages of one declaration.

    On the wire a message's number is its *address*: the place of its owner among all fragments in the order of their
    ranks, times the number of vertices, plus its index. Sorting by address thus groups by rank, fragment and vertex.
    """

    def __init__(self, messages: Messages, shape: tuple[int, ...], bundle: Bundle, partition: Partition) -> None:
        self._messages, self._bundle, self._partition = messages, bundle, partition
        self._vertices = len(partition.vertex_map)
        self._no_values = np.empty((0, *shape), messages.dtype)
        self.nothing = np.empty(0, np.int32), self._no_values
        self.parts = [FragmentMailbox(self) for _ in bundle.fragments]
        self._waiting = KeyedValues(messages.merge, messages.name)  # by index

    @property
    def is_pending(self) -> bool:
        return bool(self._waiting)

    def has_news(self, place: int) -> bool:
        return len(self.parts[place].received[0]) > 0

    def send(self, indices: Any, given: Any) -> None:
        name = self._messages.name
        indices = checked_indices(indices, self._vertices, f"{name}.send")
        values = np.zeros((len(indices), *self._no_values.shape[1:]), self._no_values.dtype)
        values[...] = exactly(given, values.dtype, name)
        refuse_nan(name, self._messages.merge, values)
        self._waiting.add(indices, values)

    def forget_news(self) -> None:
        for mailbox in self.parts:
            mailbox.received = self.nothing

    def deliver(self) -> Rounds[None]:
        indices, values = self._waiting.take() if self._waiting else (np.empty(0, np.int64), self._no_values)
        owners = yield Shuffle.look_up, (self._partition.owners_of, indices)
        outgoing = self._packed(indices, values, owners, len(self._bundle.copies.starts) - 1)
        del indices, values, owners
        self._hand_out((yield Shuffle.to_all, outgoing))

    def _packed(self, indices: Array, values: Array, owners: Array, ranks: int) -> PackedMessages:
        holder = self._partition.holder
        places = np.empty(len(holder), np.int64)
        places[np.argsort(holder, kind="stable")] = np.arange(len(holder))
        addresses, values = _sorted(places[owners] * self._vertices + indices, values)
        bounds = starts_of(np.bincount(holder, minlength=ranks)) * self._vertices
        writer = Writer(ranks)
        writer.add(0, addresses, as_words(values).astype(np.uint64, copy=False), bounds)
        return writer.messages()

    def _hand_out(self, incoming: PackedMessages) -> None:
        like = as_words(self._no_values)
        senders = len(incoming.starts) - 1
        addresses, words = Reader(incoming).take(0, like.shape[1], np.zeros(senders, np.int64))
        values = words.astype(like.dtype, copy=False).view(self._no_values.dtype)
        values = values.reshape(len(addresses), *self._no_values.shape[1:])
        if self._messages.merge:
            addresses, values = merged_by_key(addresses, values, self._messages.merge, self._messages.name)
        addresses, values = _sorted(addresses, values)
        values = sort_ties_by_value(addresses, values)
        cuts = np.searchsorted(addresses, np.arange(len(self.parts) + 1) * self._vertices)
        for place in np.flatnonzero(np.diff(cuts)).tolist():
            mine = slice(cuts[place], cuts[place + 1])
            vertices = self._bundle.fragments[place].local(addresses[mine] - place * self._vertices)
            self.parts[place].received = vertices, values[mine]


def checked_indices(given: Any, vertices: int, method: str) -> Array:
    """A copy of indices of the whole graph, as int64."""
    indices = np.array(exactly(given, np.dtype(np.int64), "an index"), ndmin=1)
    if indices.ndim > 1 or (len(indices) and not 0 <= indices.min() <= indices.max() < vertices):
        raise IndexError(f"{method} takes a row of indices of the whole graph, such as g.index[vertices]")
    return indices


def _sorted(keys: Array, values: Array) -> tuple[Array, Array]:
    if np.all(keys[1:] >= keys[:-1]):
        return keys, values
    keys, order = stable_sort(keys)
    return keys, values.take(order, axis=0)
