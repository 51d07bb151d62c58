"""`grape partition`."""

import argparse
from pathlib import Path

from grape.engine.observers.timeline import Timeline
from grape.frontends.cli import flags, text
from grape.graph.partition import Partition
from grape.jobs.loading import input_files, read_and_cut
from grape.mpi.communicator import Communicator
from grape.places import local_path, named
from grape.plugin.column import Column
from grape.results.output import write_rows
from grape.results.tables import every_vertex
from grape.results.writing.destinations import check_writable
from grape.results.writing.tables import checked_suffix
from grape.storage.store import check_store_folder, save_store
from grape.tools.comparing.quality import quality

_QUALITY = (
    "{edge_cut:,} edges cut ({cut_share:.1%}), {outer_per_vertex:.2f} outer copies a vertex, "
    "imbalance {vertex_imbalance:.3f} by vertices and {edge_imbalance:.3f} by edges"
)


def partition_command(arguments: argparse.Namespace, timeline: Timeline) -> list[str]:
    request, comm = flags.graph_request(arguments), timeline.comm
    store, assignment = named(arguments.output), named(arguments.assignment)
    if assignment:
        checked_suffix(assignment)
    check_writable([assignment], input_files(request), comm)
    if store:
        check_store_folder(local_path(store, "a store"))

    written = []
    graph = read_and_cut(request, timeline)
    partition = graph.partition
    with timeline.stage("evaluate"):
        measured = quality(partition, comm)
    with timeline.stage("write"):
        if store:
            save_store(partition, Path(store), comm, graph.schema)
            written.append(store)
        if assignment:
            written += [assignment, *_write_assignment(assignment, partition, bool(arguments.exact_ids), comm)]

    how = f"{text.counted(partition.count, 'fragment')} by {partition.partitioner}"
    return [
        *text.described(graph.facts),
        *text.section("partition", [how, _QUALITY.format(**measured)]),
        *text.section("written", written or ["nothing: pass --output DIR or --assignment FILE.csv"]),
        *text.timings({"ranks": comm.size, **timeline.totals()}),
    ]


def _write_assignment(place: str, partition: Partition, exact_ids: bool, comm: Communicator) -> list[str]:
    table = every_vertex(partition.vertex_map, comm)
    table.own["fragment"] = Column(partition.owners_of(table.positions, comm))
    return write_rows(place, table.ordered_batches(comm), partition.vertex_map, comm, exact_ids)
