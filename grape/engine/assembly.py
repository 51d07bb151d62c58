"""Assemble: from each fragment's partial results to the answer."""

import pickle
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from grape.engine.channels.lists import ListsChannel
from grape.engine.computation import Computation
from grape.engine.fragment_state import FragmentState
from grape.engine.shuffles.plain import Shuffle
from grape.errors import GrapeError
from grape.graph.facts import Facts
from grape.kernels.kernel import Kernel, Mode
from grape.plugin.algorithm import RESULT_METHODS, Algorithm, defines
from grape.plugin.column import Column
from grape.plugin.faults import blamed_on_plugin
from grape.plugin.state import Variable, declared
from grape.results.answer import Answer
from grape.results.rows import ResultRows, batch_of, joined, vertex_batch_of
from grape.results.tables import KEYED_METHODS, keyed_batch_of, keyed_table, vertex_table


class PartialResult(NamedTuple):
    state: FragmentState
    value: Any
    table: ResultRows | None
    keyed: ResultRows | None


def partial_results(computation: Computation) -> list[PartialResult]:
    """Those of this rank's own fragments. A replica's are taken on their own rank."""
    with blamed_on_plugin("in partial or table"):
        values = _partials(computation)
        return [
            PartialResult(state, value, table_of(state), _keyed_rows(state, len(computation.partition.vertex_map)))
            for state, value in zip(computation.fragments, values, strict=True)
        ]


def table_of(state: FragmentState) -> ResultRows | None:
    """A fragment's table. Without any method that gives a result, it has the variables that are not private."""
    plugin = type(state.plugin)
    if defines(plugin, "table"):
        table = state.plugin.table(state.g)
    elif any(defines(plugin, method) for method in RESULT_METHODS):
        table = None
    else:
        shown = {n: v for n, v in declared(plugin).items() if isinstance(v, Variable) and not n.startswith("_")}
        table = {name: Column(state.parts[name], ids=item.holds_vertices) for name, item in shown.items()} or None
    if table and "vertex" in table:
        raise GrapeError("the name `vertex` is taken by the column of ids. Give your variable or column another")
    return None if table is None else vertex_batch_of(table, state.g.inner, state.g.size)


def _keyed_method(plugin: type[Algorithm]) -> str:
    return next((method for method in KEYED_METHODS if defines(plugin, method)), "")


def _keyed_rows(state: FragmentState, vertices: int) -> ResultRows | None:
    method = _keyed_method(type(state.plugin))
    table = getattr(state.plugin, method)(state.g) if method else None
    return None if table is None else keyed_batch_of(table, method, vertices)


def assemble(computation: Computation, results: list[PartialResult], facts: Facts) -> Answer:
    """If the plugin gives rows for edges or a selection, they take the place of those for all vertices."""
    comm, plugin, vertex_map = computation.comm, computation.query.plugin, computation.partition.vertex_map
    table = None
    if method := _keyed_method(plugin):
        table = keyed_table([result.keyed for result in results], method, vertex_map, comm)
    if table is None:
        parts = [(result.state.g.index[: result.state.g.inner], result.table) for result in results]
        table = vertex_table(parts, vertex_map, comm)
    value = assembled_value(computation, [result.value for result in results])
    listing = (lambda: _listing(computation)) if defines(plugin, "listing") else None
    answer = Answer.of(facts, vertex_map, comm, value, table, listing)
    with blamed_on_plugin("in listing_bytes"):
        answer.listing_bytes = sum(state.plugin.listing_bytes(state.g) for state in computation.fragments)
    return answer


def _partials(computation: Computation) -> list[Any]:
    with blamed_on_plugin("in partial or table"):
        return [state.plugin.partial(state.g) for state in computation.fragments]


def assembled_value(computation: Computation, values: list[Any] | None = None) -> Any:
    """The plugin's `assemble` runs on the instance of the first fragment that has one.

    `values` has the partials of this rank's fragments, if they were taken already.
    """
    comm, partition, plugin = computation.comm, computation.partition, computation.query.plugin
    if not defines(plugin, "partial") and not defines(plugin, "assemble"):
        return None
    values = _partials(computation) if values is None else values
    first = int(np.flatnonzero(partition.sizes)[0]) if plugin._traits.skip_empty else 0
    home = int(partition.holder[first])
    partials = {state.g.number: value for state, value in zip(computation.fragments, values, strict=True)}
    with blamed_on_plugin("sending the partials, which must be picklable"):
        if Kernel.mode is not Mode.COMPILED:  # a check on one rank should find what would fail on two
            pickle.dumps(partials)
        everyone = comm.gather(partials, root=home)
    value = None
    if comm.rank == home:
        by_number = {number: partial for theirs in everyone for number, partial in theirs.items()}
        with blamed_on_plugin("in assemble"):
            value = computation.fragments[0].plugin.assemble([by_number[number] for number in sorted(by_number)])
    with blamed_on_plugin("sending the assembled value, which must be picklable"):
        return comm.bcast(value, home)


def _listing(computation: Computation) -> Iterator[ResultRows]:
    """This rank's batches. If the plugin has lists this is collective, and gives every rank one batch a round."""
    lists = [channel for channel in computation.worker.channels.remote.values() if isinstance(channel, ListsChannel)]
    streams = [_fragment_listing(state) for state in computation.fragments]
    if not lists:
        for stream in streams:
            yield from stream
        return
    comm = computation.comm
    shuffle = Shuffle(computation.worker.bundle, comm)  # replicas do not list
    while True:
        batches = [batch for stream in streams if (batch := next(stream, None)) is not None]
        any_batch, *pending = comm.allreduce(np.array([bool(batches), *(c.is_pending for c in lists)]), np.logical_or)
        if not any_batch:
            return
        for channel, is_pending in zip(lists, pending, strict=True):
            if is_pending:
                shuffle.carry_out(channel.deliver())
        yield joined(batches)


def _fragment_listing(state: FragmentState) -> Iterator[ResultRows]:
    with blamed_on_plugin("in listing"):
        yield from map(batch_of, state.plugin.listing(state.g))
