"""A stream of k-hop queries on one partitioned graph."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from grape.arrays import Array, spans, starts_of
from grape.engine.observers.timeline import Timeline
from grape.extensions.replication.blocks import Blocks
from grape.extensions.replication.ledger import Ledger, check_factor
from grape.extensions.replication.queries import Queries, Server, read_queries
from grape.extensions.replication.replay import COLUMNS
from grape.graph.facts import Facts
from grape.graph.ranges import ROUND_ITEMS
from grape.graph.view import View
from grape.jobs.loading import input_files, load_fragments
from grape.loading.building.views import viewed
from grape.mpi.communicator import Communicator, Meter
from grape.options import QueryOptions
from grape.places import path_of
from grape.plugin.column import Column
from grape.request import GraphRequest
from grape.results.output import write_rows
from grape.results.rows import ResultRows
from grape.results.writing.destinations import check_writable
from grape.results.writing.json_values import write_json
from grape.results.writing.tables import checked_suffix

SHOWN = 5  # answers in the summary


class QueryReport(NamedTuple):
    facts: Facts
    stats: dict[str, Any]
    first_answers: list[tuple[Any, int, int]]  # (source, hops, vertices reached)
    notes: list[str]


def query_job(graph: GraphRequest, options: QueryOptions, timeline: Timeline) -> QueryReport:
    comm, notes = timeline.comm, list[str]()
    _check_options(graph, options, comm)
    ledger = Ledger(options.replication, options.seed)
    with timeline.stage("load"):
        queries = read_queries(path_of(options.queries))
    partition = viewed(load_fragments(graph.without_edge_data(), timeline).partition, View("min"), timeline.comm)
    facts, vertex_map = partition.facts, partition.vertex_map
    with timeline.stage("partition"):
        sources = queries.sources(vertex_map, comm)
        stream = _QueryStream(queries, sources, Blocks(partition, options.block, comm), options, comm)
    with timeline.stage("evaluate"):
        future = None
        if ledger.needs_future:
            future = stream.rehearse()
            notes.append("optimal knows the future from a rehearsal, whose bytes are not counted")
        server = stream.server(ledger)
        if options.neighborhoods and options.output:
            rows = (some for batch in stream.answer(server, future) for some in stream.neighborhoods(server, batch))
            notes += write_rows(options.output, rows, vertex_map, comm, options.exact_ids)
        else:
            list(stream.answer(server, future))
    with timeline.stage("assemble"):
        counts = comm.allreduce(stream.counts)
    with timeline.stage("write"):
        if options.output and not options.neighborhoods:
            table = {"source": Column(sources, ids=True), "hops": Column(queries.hops), "reached": Column(counts)}
            notes += write_rows(options.output, [table] if comm.rank == 0 else [], vertex_map, comm, options.exact_ids)
        if options.trace:
            write_rows(options.trace, _trace(server.trace if comm.rank == 0 else []), None, comm)
    if refused := comm.sum(ledger.refused):
        notes.append(f"--memory refused a replica {refused:,} time(s), so a replay of the trace will differ")
    sent, delivered = stream.traffic.totals(comm)
    stats = {
        "ranks": comm.size,
        "fragments": partition.count,
        "queries": len(sources),
        "vertices": facts.vertices,
        "edges": facts.edges,
        "directed": facts.directed,
        "bytes_sent": sent,
        "bytes_delivered": delivered,
        "payload_bytes": comm.sum(server.lists.payload),
        "cost": sum(comm.allgather(ledger.cost)),
        "replicas": comm.sum(server.replicas),
        **timeline.totals(),
    }
    if options.stats and comm.rank == 0:
        write_json(options.stats, stats)
    shown = (vertex_map.ids_of(sources[:SHOWN], comm), queries.hops[:SHOWN].tolist(), counts[:SHOWN].tolist())
    return QueryReport(facts, stats, list(zip(*shown, strict=True)), notes)


def _check_options(graph: GraphRequest, options: QueryOptions, comm: Communicator) -> None:
    check_factor(options.factor)
    for place in filter(None, (options.output, options.trace)):
        checked_suffix(place)
    check_writable([options.output, options.trace, options.stats], [*input_files(graph), options.queries], comm)


class _QueryStream:
    """The queries, batch by batch, each on the rank that owns its source. A batch is an array of query numbers."""

    def __init__(
        self, queries: Queries, sources: Array, blocks: Blocks, options: QueryOptions, comm: Communicator
    ) -> None:
        self._queries, self._sources, self._blocks, self._options, self._comm = queries, sources, blocks, options, comm
        self._positions = blocks.positions_of(sources)
        self._is_mine = blocks.ranges.homes(self._positions) == comm.rank
        self.counts = np.zeros(len(sources), np.int64)  # of the vertices that this rank's queries reach
        self.traffic = Meter()

    def server(self, ledger: Ledger) -> Server:
        return Server(self._blocks, ledger, self._options.factor, self._options.memory * 1e6, self._comm)

    def rehearse(self) -> list[Array]:
        """The requests that the queries will make."""
        server = self.server(Ledger("never", 0))
        for batch in server.windows(self._queries, self._options.batch):
            mine = batch[self._is_mine[batch]]
            server.prepare(self._positions[mine], self._queries.hops[mine])
        return server.trace

    def answer(self, server: Server, future: list[Array] | None) -> Iterator[Array]:
        """Fills `counts`, and yields each batch while the server still has its lists."""
        for batch in server.windows(self._queries, self._options.batch, future):
            mine = batch[self._is_mine[batch]]
            positions, hops = self._positions[mine], self._queries.hops[mine]
            self.traffic.counting(self._comm, server.prepare, positions, hops)
            self.counts[mine] = server.count(positions, hops)
            yield batch

    def neighborhoods(self, server: Server, batch: Array) -> Iterator[ResultRows]:
        """The batch's vertices on the first rank, query by query and nearest first, a bounded number at a time."""
        comm, hops, counts = self._comm, self._queries.hops, self.counts
        rounds = starts_of(comm.allreduce(counts[batch]))[:-1] // ROUND_ITEMS
        for some in np.split(batch, np.flatnonzero(np.diff(rounds)) + 1):
            mine = some[self._is_mine[some]]
            vertices = comm.gatherv(server.reach(self._positions[mine], hops[mine], counts[mine]))
            numbers, lengths = comm.gatherv(mine), comm.gatherv(counts[mine])
            order = numbers.argsort()
            rows = np.repeat(numbers[order], lengths[order])
            yield {
                "query": Column(rows + 1),
                "source": Column(self._sources[rows], ids=True),
                "hops": Column(hops[rows]),
                "vertex": Column(vertices[spans(starts_of(lengths)[order], lengths[order])], ids=True),
            }


def _trace(windows: list[Array]) -> Iterator[ResultRows]:
    for number, rows in enumerate(windows or [np.empty((0, 3), np.int64)], 1):
        columns = (np.full(len(rows), number), *rows.T)
        yield {name: Column(values) for name, values in zip(COLUMNS, columns, strict=True)}
