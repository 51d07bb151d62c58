"""Map, merge locally, shuffle, merge again, finish."""

import functools
import inspect
import math
from collections.abc import Iterable, Iterator
from typing import Any, cast

import numpy as np

from grape.arrays import Array
from grape.engine.shuffles.oneshot import shuffle_on_ranks
from grape.engine.shuffles.schedule import Schedule, Value
from grape.engine.shuffles.tradeoff import Cluster
from grape.errors import GrapeError
from grape.extensions.reducers.combiner import Combiner, total_of
from grape.extensions.reducers.items import GraphItems, Packed
from grape.graph.routing import Route, grouped
from grape.kernels.kernel import Kernel
from grape.mpi.communicator import Communicator, Meter, PackedMessages
from grape.options import DEFAULT_REPLICAS, RunOptions, check_count
from grape.plugin.faults import blamed_on_plugin
from grape.plugin.merges import OWNER, Merge
from grape.plugin.reducer import Edges, Reducer, Vertices

Items = Edges | Vertices
FILES_A_SET = 4  # under a budget, so that a group has several rounds to split in different ways


def merge_of(reducer: Reducer) -> Any:
    merge = reducer.merge
    if merge is OWNER or not (callable(merge) or isinstance(merge, Merge)):
        raise GrapeError(
            f"{type(reducer).__name__} must define merge(self, a, b), or set merge = grape.SUM or the like"
        )
    return Merge(merge.function.__name__, merge) if isinstance(merge, Kernel) else merge


def emitted(reducer: Reducer, items: Items, turn: tuple[int, ...] = ()) -> Iterator[tuple[Any, Any]]:
    """Runs of (keys, messages), with None for the keys of a reducer that has none.

    `turn` is the pass's number and the number of passes, for a reducer that takes them.
    """
    if reducer._shape.batched:
        given: Any = reducer.map(items, *turn) if len(items) else None
        if given is None:
            return
        runs: Any = given if inspect.isgenerator(given) else [given]
        for messages in runs:
            yield messages if reducer._shape.keyed else (None, messages)
    elif reducer._shape.keyed:
        pairs = [pair for item in items._each() for pair in reducer.map(item) or ()]
        yield [key for key, _ in pairs], [message for _, message in pairs]
    else:
        yield None, [message for message in map(reducer.map, items._each()) if message is not None]


def mapped(reducer: Reducer, batches: Iterable[Items], turn: tuple[int, ...] = ()) -> Combiner:
    combiner = Combiner(merge_of(reducer))
    for items in batches:
        with blamed_on_plugin("in map or merge"):
            for keys, messages in emitted(reducer, items, turn):
                combiner.add_all(keys, messages)
    return combiner


def finished(reducer: Reducer, combiner: Combiner) -> Any:
    """The sum of the keys' results, or the results by key."""
    with blamed_on_plugin("in merge or finish"):
        if reducer._shape.batched and reducer._shape.keyed and isinstance(merge_of(reducer), Merge):
            objects = combiner.all_as_objects() if combiner.objects else {}
            keys, messages = combiner.take_arrays() or (np.fromiter(objects, object), np.array(list(objects.values())))
            results = np.asarray(reducer.finish(messages)) if len(keys) else np.zeros(0, np.int64)
            if reducer._shape.summed:
                return _total_of_array(results)
            return dict(zip(keys.tolist(), results.tolist(), strict=True))
        by_key = {key: reducer.finish(message) for key, message in combiner.all_as_objects().items()}
        return total_of(by_key.values()) if reducer._shape.summed else by_key


def _total_of_array(results: Array) -> Any:
    if results.dtype.kind in "iu" and results.itemsize == 8:  # neither half's sum can wrap
        return (int((results >> 32).sum()) << 32) + int((results & 0xFFFFFFFF).sum())
    return np.asarray(results.sum()).item()


def assembled(reducer: Reducer, parts: list[Any]) -> Any:
    if reducer._shape.summed:
        return total_of(parts)
    results = {key: result for part in parts for key, result in part.items()}
    if not reducer._shape.keyed:
        return results.get(0)
    try:
        return dict(sorted(results.items()))
    except TypeError:
        return dict(sorted(results.items(), key=lambda item: repr(item[0])))


class Reduction:
    """One reducer's run on all ranks. It counts the bytes of its shuffles, and not those that place the items."""

    def __init__(self, reducer: Reducer, options: RunOptions, comm: Communicator) -> None:
        self._reducer, self._options, self._comm = reducer, options, comm
        self.schedule: Schedule | None = None
        if options.shuffle != "plain":
            replicas = options.replicas or DEFAULT_REPLICAS
            check_count("replicas", replicas, 1, comm.size)
            files = math.comb(comm.size, replicas) * (FILES_A_SET if options.budget else 1)
            self.schedule = Schedule(Cluster(comm.size, replicas, files, comm.size), options.budget)
        self.traffic = Meter()
        self.computations = self.passes = 0
        self._parts: list[Any] = []

    def of_stream(self, batches: Iterable[Items]) -> None:
        self._plain(mapped(self._reducer, batches))

    def of_graph(self, items: GraphItems) -> None:
        turns: list[tuple[int, ...]] = [()]
        if type(self._reducer).passes is not Reducer.passes:
            with blamed_on_plugin("in passes"):
                mine = sum(self._reducer.passes(cast(Vertices, items.unpacked(p))) for p in items.packed())
            replicas = self.schedule.cluster.replicas if self.schedule else 1
            passes = max(1, math.ceil(sum(self._comm.allgather(mine)) * replicas / self._comm.size))
            turns = [(number, passes) for number in range(passes)]
        if self.schedule:
            files = self._placed(items, self.schedule)
            for turn in turns:
                self._coded(self.schedule, files, turn)
        else:
            batches: Iterable[Items] = map(items.unpacked, items.packed())
            batches = list(batches) if len(turns) > 1 else batches
            for turn in turns:
                self._plain(mapped(self._reducer, batches, turn))

    def result(self) -> Any:
        with blamed_on_plugin("sending its results, which must be picklable"):
            everyone = self._comm.allgather(self._parts)
        return assembled(self._reducer, [part for theirs in everyone for part in theirs])

    def _plain(self, combiner: Combiner) -> None:
        if self._comm.size > 1:
            with blamed_on_plugin("sending its messages, which must be picklable"):
                serialized = combiner.serializer(self._comm.size)
                outgoing = [np.frombuffer(serialized(rank), np.uint8) for rank in range(self._comm.size)]
            incoming = self.traffic.counting(self._comm, self._comm.alltoall, PackedMessages.joining(outgoing))
            del outgoing
            combiner = self._absorbed(incoming.of(rank).data for rank in range(self._comm.size))
        self._finish(combiner)

    def _coded(self, schedule: Schedule, files: dict[int, list[Items]], turn: tuple[int, ...]) -> None:
        @functools.cache
        def serializer(file: int) -> Any:
            return mapped(self._reducer, files[file], turn).serializer(self._comm.size)

        def compute(server: int, value: Value) -> bytes:
            self.computations += 1
            with blamed_on_plugin("sending its messages, which must be picklable"):
                return serializer(value.file)(value.function)

        xor = self._options.shuffle == "coded"
        done = self.traffic.counting(self._comm, shuffle_on_ranks, schedule, compute, self._comm, xor)
        serializer.cache_clear()
        values = done.values[self._comm.rank]
        self._finish(self._absorbed(values.pop(value) for value in sorted(values)))

    def _absorbed(self, received: Iterator[Any]) -> Combiner:
        combiner = Combiner(merge_of(self._reducer))
        with blamed_on_plugin("in merge"):
            for serialized in received:
                combiner.absorb(serialized)
        return combiner

    def _finish(self, combiner: Combiner) -> None:
        self._parts.append(finished(self._reducer, combiner))
        self.passes += 1

    def _placed(self, items: GraphItems, schedule: Schedule) -> dict[int, list[Items]]:
        """Send each item to the ranks that store its file, which a hash chooses."""
        comm, count = self._comm, schedule.cluster.files
        holders = np.array([schedule.holders(file) for file in range(count)])
        files: dict[int, list[Packed]] = {file: [] for file in range(count) if comm.rank in holders[file]}
        mine = list(items.packed())
        mine.reverse()
        for _ in range(comm.max(len(mine))):
            packed = mine.pop() if mine else items.nothing()
            file_of = (items.unpacked(packed).hash % np.uint64(count)).astype(np.int32)
            copies = np.repeat(np.arange(len(file_of)), holders.shape[1])
            route = Route(holders[file_of].reshape(-1), comm)
            arrived = packed.picked(copies).sent(route, comm)
            order, counts = grouped(route.send(file_of[copies]), count)
            for file, picks in enumerate(np.split(order, np.cumsum(counts)[:-1])):
                if len(picks):
                    files[file].append(arrived.picked(picks))
        items.fetch_ids([packed for stored in files.values() for packed in stored])
        return {file: [items.unpacked(packed) for packed in stored] for file, stored in files.items()}
