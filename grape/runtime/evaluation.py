"""One plugin on one partition, from the fragments to the answer."""

import pickle
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from grape.arrays import Array
from grape.compiling.kernel import Kernel, Mode
from grape.errors import GrapeError
from grape.fragments.bundle import Bundle, bundle_of
from grape.fragments.cutting import Partition
from grape.fragments.views import is_as_stored, view
from grape.options import DEFAULT_REPLICAS, RunOptions
from grape.plugin.algorithm import Column, defines
from grape.plugin.faults import blamed_on_plugin
from grape.plugin.fragment import weight_type
from grape.plugin.state import Variable, declared
from grape.runtime.answer import Answer, Batch, VertexTable, batch_of
from grape.runtime.border import in_order, marks_for
from grape.runtime.channels import NO_VERTICES
from grape.runtime.fixpoint import Observer, fixpoint
from grape.runtime.limit import Limit, default_limit
from grape.runtime.progress import Pulse
from grape.runtime.timeline import Profile, Timeline
from grape.runtime.worker import Query, Seat, Worker, channels_of
from grape.shuffles.plain import Shuffle
from grape.shuffles.replicated import ReplicatedShuffle
from grape.transport.communicator import Communicator, PackedMessages


@dataclass
class Evaluation:
    answer: Answer
    supersteps: int
    bytes_sent: int
    bytes_delivered: int
    notes: list[str] = field(default_factory=list)


class Metered(Shuffle):
    """Counts what a shuffle hands to MPI, and not what observers do."""

    def __init__(self, shuffle: Shuffle, query: Query) -> None:
        self._shuffle, self._query, self.comm = shuffle, query, shuffle.comm

    def __call__(self, outgoing: list[PackedMessages], flags: int) -> tuple[list[PackedMessages], int]:
        self._query.message_bytes += len(outgoing[0].data)
        return self._query.traffic.counting(self.comm, self._shuffle, outgoing, flags)


def evaluate(
    query: Query,
    partition: Partition,
    options: RunOptions,
    timeline: Timeline,
    observers: Sequence[Observer] = (),
    prepare: Callable[[list[Worker]], int | None] = lambda workers: None,
) -> Evaluation:
    """`prepare` sees the workers before the first superstep. If it restores a checkpoint, it gives its flags."""
    comm, traits, catalog = timeline.comm, query.plugin._traits, partition.catalog
    with timeline.stage("partition"):
        bundle = _bundle(partition, "out", 0, comm)
    with timeline.stage("compile"):
        _load_kernels(query, bundle, partition)
    with timeline.stage("evaluate"):
        shuffle = _shuffle(_bundle(partition, traits.edges, traits.halo, comm), options, comm)
        workers = [Worker(query, bundle, partition) for bundle in shuffle.bundles]
        watching = [*observers, Pulse(timeline), *[Profile(timeline)] * bool(options.profile)]
        if options.max_supersteps or not traits.bounded:
            watching.insert(0, Limit(options.max_supersteps or default_limit(len(catalog.ids)), catalog.ids, comm))
        fixpoint(workers, Metered(shuffle, query), watching, prepare(workers))
        seats = workers[0].seats  # a replica's fragments are counted on their own rank
        with blamed_on_plugin("in partial or table"):
            partials = [(seat.g.number, seat.plugin.partial(seat.g)) for seat in seats]
            tables = [(seat.g.index[: seat.g.inner], table_of(seat)) for seat in seats]
    with timeline.stage("assemble"):
        answer = _assemble(query, seats, partials, tables, partition, comm)
    return Evaluation(answer, query.superstep, *query.traffic.totals(comm), shuffle.notes)


def _bundle(partition: Partition, edges: str, halo: int, comm: Communicator) -> Bundle:
    key = ("out", 0) if is_as_stored(partition, edges, halo) else (edges, halo)
    if key not in partition.derived:
        partition.derived[key] = bundle_of(view(partition, edges, halo, comm), partition, comm)
    bundle: Bundle = partition.derived[key]
    return bundle


def _shuffle(bundle: Bundle, options: RunOptions, comm: Communicator) -> Shuffle:
    if options.shuffle == "plain":
        return Shuffle(bundle, comm)
    return ReplicatedShuffle(bundle, comm, options.replicas or DEFAULT_REPLICAS, xor=options.shuffle == "coded")


def _load_kernels(query: Query, bundle: Bundle, partition: Partition) -> None:
    in_order(NO_VERTICES, marks_for(0))
    with blamed_on_plugin("starting"):
        for channel in channels_of(query, bundle, partition).values():
            channel.warm_up()
    if Kernel.mode is not Mode.INTERPRETED:
        weights = weight_type(partition, query.plugin._traits.weights)
        modules = (sys.modules.get(base.__module__) for base in query.plugin.__mro__[:-3])
        for kernel in [value for module in modules for value in getattr(module, "__dict__", {}).values()]:
            if isinstance(kernel, Kernel):
                kernel.dispatcher().preload(weights)


def table_of(seat: Seat) -> Batch | None:
    plugin = type(seat.plugin)
    if defines(plugin, "table"):
        table = seat.plugin.table(seat.g)
    elif any(defines(plugin, method) for method in ("partial", "assemble", "listing")):
        table = None
    else:
        shown = {n: v for n, v in declared(plugin).items() if isinstance(v, Variable) and not n.startswith("_")}
        table = {name: Column(seat[name], ids=variable.holds_vertices) for name, variable in shown.items()} or None
    if table and "vertex" in table:
        raise GrapeError("the name `vertex` is taken by the column of ids. Give your variable or column another")
    return None if table is None else batch_of(table, seat.g.inner)


def _assemble(
    query: Query,
    seats: list[Seat],
    partials: list[tuple[int, Any]],
    tables: list[tuple[Array, Batch | None]],
    partition: Partition,
    comm: Communicator,
) -> Answer:
    answer = Answer(partition.catalog.ids)
    if comm.any(any(batch for _, batch in tables)):
        parts = [(indices, batch or {}) for indices, batch in tables]
        answer.table = VertexTable(parts, len(answer.ids), comm)
    if defines(query.plugin, "partial") or defines(query.plugin, "assemble"):
        home = int(partition.holder[0])
        with blamed_on_plugin("sending the partials, which must be picklable"):
            if Kernel.mode is not Mode.COMPILED:  # a check on one rank should find what would fail on two
                pickle.dumps(partials)
            everyone = comm.gather(partials, root=home)
        if comm.rank == home:
            ordered = dict(pair for theirs in everyone for pair in theirs)
            with blamed_on_plugin("in assemble"):
                answer.value = seats[0].plugin.assemble([ordered[number] for number in sorted(ordered)])
        answer.value = comm.bcast(answer.value, home)
        answer.has_value = answer.value is not None

    def listing() -> Iterator[Batch]:
        with blamed_on_plugin("in listing"):
            for seat in seats:
                yield from map(batch_of, seat.plugin.listing(seat.g))

    answer.listing = listing if defines(query.plugin, "listing") else None
    return answer
