"""`grape info`, `generate` and `partition`."""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from grape.cli import flags, text
from grape.comparing.quality import Ruler
from grape.errors import GrapeError, unknown
from grape.fragments.graph import Graph
from grape.fragments.store import check_store_folder, save_store
from grape.jobs.loading import input_files, read_graph
from grape.plugin import registry
from grape.plugin.algorithm import Column
from grape.plugin.dataset import is_dataset
from grape.reading.source import share_of
from grape.runtime.answer import Batch
from grape.runtime.partitioning import find_partitioner, partitioned
from grape.runtime.progress import showing_progress
from grape.runtime.timeline import Timeline
from grape.transport.communicator import Communicator
from grape.transport.mpi import world
from grape.writing.atomic import check_writable
from grape.writing.display import aligned
from grape.writing.tables import table_format, write_table

# What a rank holds at its peak, fitted to runs of sssp on the benchmark graphs.
IDLE_BYTES, BYTES_PER_VERTEX, COPIES_OF_ARCS = 170e6, 70, 2.6
_GRAPH_FILES = {".csv": ".csv", ".parquet": ".parquet", ".txt": ".txt", ".e": ".txt"}


def info_command(arguments: argparse.Namespace) -> None:
    timeline = Timeline(world())
    with showing_progress(timeline):
        graph = read_graph(flags.graph_request(arguments), timeline)
    if timeline.comm.rank > 0:
        return
    facts, degrees, data = graph.catalog.facts, graph.degrees, graph.block.rows.data
    columns = {"vertex": facts.vertex_columns, "edge": facts.edge_columns}
    kind = "text" if graph.catalog.ids.are_text else "integers"
    ids = "{}, {!r} to {!r}".format(kind, *graph.catalog.ids.objects(np.array([0, len(degrees) - 1])))
    spread = (
        f"least {degrees.min():,}, median {np.median(degrees):,.0f}, mean {degrees.mean():,.1f}, most {degrees.max():,}"
    )
    counts = np.bincount(np.frexp(degrees)[1])
    bars = [
        (f"{2 ** (b - 1):,} to {2**b - 1:,}" if b > 1 else b, f"{n:,}", "#" * round(30 * n / counts.max()))
        for b, n in enumerate(counts.tolist())
    ]
    arcs = (2 - facts.directed) * facts.edges * (4 + data.shape[1] * data.itemsize) * COPIES_OF_ARCS
    sizes = [f"{text.size(IDLE_BYTES + BYTES_PER_VERTEX * facts.vertices + arcs / n)} at {n}" for n in (1, 2, 8, 32)]
    lines = [*text.described(facts), *text.section("ids", [ids])]
    lines += text.section("data", [f"{kind} columns: {', '.join(names)}" for kind, names in columns.items() if names])
    lines += text.section("degrees", [spread, *aligned([("degree", "vertices", ""), *bars])])
    print("\n".join([*lines, *text.section("memory", [f"about {', '.join(sizes)} ranks, for each rank of sssp"])]))


def generate_command(arguments: argparse.Namespace) -> None:
    request, timeline, path = flags.graph_request(arguments), Timeline(world()), Path(arguments.output)
    comm, suffix = timeline.comm, _GRAPH_FILES.get(path.suffix.lower())
    if not is_dataset(arguments.graph):
        raise unknown("dataset", arguments.graph.partition(":")[0], registry.names("dataset"))
    if suffix is None:
        raise GrapeError(f"{path}: cannot be written: the name must end in {', '.join(_GRAPH_FILES)}")
    vertices = path.with_suffix(".v") if path.suffix.lower() == ".e" else None
    check_writable([path, vertices], [], comm)
    with showing_progress(timeline):
        graph = read_graph(replace(request, reading=replace(request.reading, edge_columns=())), timeline)
        ids, isolated = graph.catalog.ids, np.count_nonzero(graph.degrees == 0)
        with timeline.stage("write"):
            if vertices:
                write_table(vertices, iter([_every_vertex(len(ids), comm)]), ids, comm, suffix=".txt")
            write_table(path, _edges(graph, comm), ids, comm, exact=True, suffix=suffix)
    if comm.rank == 0:
        lost = [f"it lacks the {isolated:,} isolated vertices: NAME.e with NAME.v keeps them"] * bool(
            isolated and not vertices
        )
        written = text.section("written", [f"{path}{f' and {vertices}' if vertices else ''}", *lost])
        print("\n".join([*text.described(graph.catalog.facts), *written]))


def partition_command(arguments: argparse.Namespace) -> None:
    request, timeline = flags.graph_request(arguments), Timeline(world())
    comm, store, assignment = timeline.comm, getattr(arguments, "output", None), getattr(arguments, "assignment", None)
    options = request.partitioning
    find_partitioner(options.partitioner)
    if assignment:
        table_format(assignment)
    check_writable([assignment], input_files(request), comm)
    if store:
        check_store_folder(Path(store))
    with showing_progress(timeline):
        graph, notes = read_graph(request, timeline), []
        with timeline.stage("partition"):
            partition = partitioned(graph, options, comm)
        with timeline.stage("evaluate"):
            quality = Ruler(graph, comm).measure(partition)
        with timeline.stage("write"):
            if store:
                save_store(partition, Path(store), comm)
            if assignment:
                rows = _every_vertex(len(graph.degrees), comm)
                rows["fragment"] = Column(partition.ownership.owner[rows["vertex"].values])
                notes = write_table(assignment, iter([rows]), graph.catalog.ids, comm, "exact_ids" in arguments)
    stats = {"ranks": comm.size, **timeline.totals()}
    if comm.rank == 0:
        found = (
            "{edge_cut:,} edges cut ({cut_share:.1%}), {outer_per_vertex:.2f} outer copies a vertex, "
            "imbalance {vertex_imbalance:.3f} by vertices and {edge_imbalance:.3f} by edges"
        )
        how = f"{text.counted(partition.ownership.fragments, 'fragment')} by {partition.partitioner}"
        written = [*filter(None, (store, assignment)), *notes] or [
            "nothing: pass --output DIR or --assignment FILE.csv"
        ]
        lines = [*text.section("partition", [how, found.format(**quality)]), *text.section("written", written)]
        print("\n".join([*text.described(graph.catalog.facts), *lines, *text.timings(stats)]))


def _every_vertex(count: int, comm: Communicator) -> Batch:
    return {"vertex": Column(np.arange(count)[share_of(count, comm)], ids=True)}


def _edges(graph: Graph, comm: Communicator) -> Iterator[Batch]:
    """The ranks take turns, so that the file is the same for any number of them."""
    facts, pieces = graph.catalog.facts, graph.block.rows.arcs(graph.block.vertices)
    nothing = np.empty(0, np.int32), np.empty(0, np.int32), graph.block.rows.data[:0]
    for rank, count in enumerate(comm.allgather(len(graph.block.rows.rounds()))):
        for _ in range(count):
            sources, targets, data = next(pieces) if rank == comm.rank else nothing
            once = facts.directed | (sources <= targets)
            batch = {"source": Column(sources[once], ids=True), "target": Column(targets[once], ids=True)}
            yield batch | ({"weight": Column(data[once, 0].astype(np.float64))} if facts.weighted else {})
