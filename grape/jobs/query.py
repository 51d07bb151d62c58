"""A stream of k-hop queries on one partitioned graph."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from grape.arrays import Array, spans, starts_of
from grape.errors import GrapeError
from grape.fragments.graph import Facts
from grape.jobs.loading import inputs_of, partition_of
from grape.options import Place, check_count
from grape.plugin.algorithm import Column
from grape.replication.ledger import Ledger, check_factor
from grape.replication.neighbors import Blocks
from grape.replication.queries import Queries, Server, read_queries
from grape.replication.replay import COLUMNS
from grape.runtime.answer import BATCH_ROWS, Batch
from grape.runtime.timeline import Timeline
from grape.transport.communicator import Communicator, Meter
from grape.writing.atomic import check_writable, write_json
from grape.writing.tables import table_format, write_table


@dataclass(frozen=True)
class QueryOptions:
    queries: Place
    replication: Any = "ski-rental"
    factor: float = 1.0
    batch: int = 4096
    block: int = 4
    memory: float = 1024.0
    neighborhoods: bool = False
    seed: int = 0
    trace: Place | None = None
    output: Place | None = None
    exact_ids: bool = False
    stats: Place | None = None

    def __post_init__(self) -> None:
        check_factor(self.factor)
        check_count("batch", self.batch, 1)
        check_count("block", self.block, 1, 2**31)
        if not self.memory >= 0:
            raise GrapeError(f"--memory must be a number of megabytes from 0 up, not {self.memory}")
        if self.neighborhoods and not self.output:
            raise GrapeError("--neighborhoods lists the vertices in a file, so it needs --output")
        for place in filter(None, (self.output, self.trace)):
            table_format(place)


def query_job(
    graph: Any, given: dict[str, Any], options: QueryOptions, timeline: Timeline
) -> tuple[Facts, dict[str, Any], list[tuple[Any, int, int]], list[str]]:
    """Gives the graph's facts, the statistics, the first answers and notes."""
    comm, ledger, notes = timeline.comm, Ledger(options.replication, options.seed), list[str]()
    check_writable([options.output, options.trace, options.stats], [*inputs_of(graph, given), options.queries], comm)
    with timeline.stage("load"):
        queries = read_queries(Path(options.queries))
    partition = partition_of(graph, given, timeline, {"unweighted": True, "edge_columns": ()})
    facts, ids = partition.catalog.facts, partition.catalog.ids
    with timeline.stage("partition"):
        sources, blocks = queries.sources(partition.vertex_map, comm), Blocks(partition, options.block, comm)
    counts, future = np.zeros(len(sources), np.int64), None
    with timeline.stage("evaluate"):
        if ledger.needs_future:
            rehearsal = Server(blocks, Ledger("never", 0), options.factor, 0, comm)
            for batch in rehearsal.windows(queries, options.batch):
                mine = batch[blocks.rank_of[sources[batch]] == comm.rank]
                rehearsal.prepare(sources[mine], queries.hops[mine])
            future = rehearsal.trace
            notes.append("optimal knows the future from a rehearsal, whose bytes are not counted")
        server, traffic = Server(blocks, ledger, options.factor, options.memory * 1e6, comm), Meter()

        def answered() -> Iterator[Batch]:
            for batch in server.windows(queries, options.batch, future):
                mine = batch[blocks.rank_of[sources[batch]] == comm.rank]
                traffic.counting(comm, server.prepare, sources[mine], queries.hops[mine])
                counts[mine] = server.count(sources[mine], queries.hops[mine])
                if options.neighborhoods:
                    yield from _neighborhoods(server, batch, mine, sources, queries, counts, comm)

        if options.neighborhoods and options.output:
            notes += write_table(options.output, answered(), ids, comm, options.exact_ids)
        else:
            list(answered())
    with timeline.stage("assemble"):
        counts = comm.allreduce(counts)
    with timeline.stage("write"):
        if options.output and not options.neighborhoods:
            table = {"source": Column(sources, ids=True), "hops": Column(queries.hops), "reached": Column(counts)}
            notes += write_table(options.output, iter([table] * (comm.rank == 0)), ids, comm, options.exact_ids)
        if options.trace:
            write_table(options.trace, _trace(server.trace if comm.rank == 0 else []), None, comm)
    if refused := comm.sum(ledger.refused):
        notes.append(f"--memory refused a replica {refused:,} time(s), so a replay of the trace will differ")
    sent, delivered = traffic.totals(comm)
    stats = {
        "ranks": comm.size,
        "fragments": partition.ownership.fragments,
        "queries": len(sources),
        **{name: getattr(facts, name) for name in ("vertices", "edges", "directed")},
        "bytes_sent": sent,
        "bytes_delivered": delivered,
        "payload_bytes": comm.sum(server.lists.payload),
        "cost": sum(comm.allgather(ledger.cost)),
        "replicas": comm.sum(server.replicas),
        **timeline.totals(),
    }
    if options.stats and comm.rank == 0:
        write_json(options.stats, stats)
    return (
        facts,
        stats,
        list(zip(ids.objects(sources[:5]), queries.hops.tolist(), counts.tolist(), strict=False)),
        notes,
    )


def _neighborhoods(
    server: Server, batch: Array, mine: Array, sources: Array, queries: Queries, counts: Array, comm: Communicator
) -> Iterator[Batch]:
    """The batch's vertices on the first rank, query by query and nearest first, a bounded number at a time."""
    sizes = comm.allreduce(counts[batch])
    for some in np.split(batch, np.flatnonzero(np.diff(starts_of(sizes)[:-1] // BATCH_ROWS)) + 1):
        here = some[np.isin(some, mine)]
        vertices = comm.gatherv(server.reach(sources[here], queries.hops[here], counts[here]), root=0)
        numbers, lengths = comm.gatherv(here, root=0), comm.gatherv(counts[here], root=0)
        order = numbers.argsort()
        rows = np.repeat(numbers[order], lengths[order])
        yield {
            "query": Column(rows + 1),
            "source": Column(sources[rows], ids=True),
            "hops": Column(queries.hops[rows]),
            "vertex": Column(vertices[spans(starts_of(lengths)[order], lengths[order])], ids=True),
        }


def _trace(windows: list[Array]) -> Iterator[Batch]:
    for number, rows in enumerate(windows or [np.empty((0, 3), np.int64)], 1):
        yield dict(zip(COLUMNS, map(Column, (np.full(len(rows), number), *rows.T)), strict=True))
