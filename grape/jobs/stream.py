"""`run --updates`: keep one query's answer current through a stream of batches."""

import os
import statistics
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import numpy as np

from grape.atomic import atomic_file, sync_file
from grape.engine.observers.timeline import Timeline
from grape.engine.query import Query
from grape.errors import GrapeError
from grape.jobs.resident import ResidentGraph
from grape.loading.text.files import parts_of
from grape.mpi.communicator import Communicator
from grape.options import Place
from grape.places import local_path, path_of
from grape.plugin.algorithm import Algorithm
from grape.plugin.column import Column
from grape.plugin.traits import Plugin
from grape.request import RunRequest
from grape.results.answer import Answer
from grape.results.output import blocks_of, rows_of
from grape.results.rows import OLD, ResultRows, row_count, without_old
from grape.results.writing.blocks import gathered_bytes
from grape.results.writing.tables import checked_suffix
from grape.results.writing.text_formats import Csv
from grape.storage.store import check_store_folder, save_store
from grape.updates.batch import UpdateBatch
from grape.updates.files import read_batches
from grape.updates.lines import is_stream, name_of
from grape.updates.standing import StandingComputation, Step, depends_on_history
from grape.updates.updating import update

if TYPE_CHECKING:
    from grape.storage.journal import Journal


def check_stream(plugin: type[Plugin], request: RunRequest, comm: Communicator) -> None:
    """What can be refused before the graph is read."""
    options = request.updating
    assert options.updates is not None
    if not issubclass(plugin, Algorithm):
        raise GrapeError("--updates is for PIE algorithms, and this plugin is a reducer")
    if isinstance(request.graph.source, ResidentGraph):
        raise GrapeError("updates= would change a loaded graph behind its back. Use its watch and update")
    if comm.rank == 0 and not is_stream(options.updates):
        parts_of(path_of(options.updates))
    if options.changes:
        checked_suffix(options.changes, (".csv",))
        if request.running.checkpoint or is_stream(options.updates):
            local_path(options.changes, "a file of changes that grows batch by batch")
    if options.save:
        check_store_folder(Path(options.save))


def follow_updates(
    graph: ResidentGraph, query: Query, request: RunRequest, journal: "Journal | None", timeline: Timeline
) -> Answer:
    """Gives the answer on the last graph."""
    comm, options, changing = timeline.comm, request.updating, graph.changing
    assert options.updates is not None
    batches, name = read_batches(options.updates, graph.update_reader(), comm), name_of(options.updates)
    follows_listing = bool(options.changes) or request.results.listing
    # An answer that depends on those before it goes through the batches that are done again. Any other is made once.
    if journal and not depends_on_history(query):
        with timeline.stage("load"):
            for batch in journal.replayed():
                changing.apply(changing.prepare(batch, query.needs.adds_up, wants_edits=True)[0])
    watched = StandingComputation(query, request.running, follows_listing, changing, timeline)

    def step_through(batch: UpdateBatch) -> Step:
        step = update(changing, {0: watched}, batch)[0]
        if not isinstance(step, Step):
            raise type(step)(f"after the batch {batch.label!r} of {name}: {step}")
        return step

    if journal and depends_on_history(query):
        with timeline.stage("load"):
            for batch in journal.replayed():
                step_through(batch)
    stats = list(journal.stats) if journal else []
    resumed = len(stats)
    with _changes_file(options.changes, journal, is_stream(options.updates), comm) as file:
        changes = _ChangesWriter(file, request.results.exact_ids, comm)
        if options.changes:
            changes.write("", watched.changes(), is_news=False)
        for batch in batches:
            if journal and journal.has(batch):
                continue
            timeline.status = f"batch {batch.label}"
            step = step_through(batch)
            if options.changes and step.changed:
                changes.write(batch.label, watched.changes(), is_news=True)
            stats.append(step._asdict())
            if journal:
                journal.append(batch, stats[-1], changes.synced())
    spent = sum(batch["seconds"] for batch in stats[resumed:])
    timeline.record("evaluate", time.perf_counter() - spent, compiling=0.0, waiting=0.0)
    if options.save:
        with timeline.stage("write"):
            save_store(graph.partition, Path(options.save), comm, graph.schema)
    with timeline.stage("assemble"):
        answer = watched.answer_with_stats()
    answer.stats |= {"batches": stats, "resumed_from": resumed or None}
    answer.notes += _summary(stats, resumed, changing.rebuilds)
    if advice := changing.drift.advice(changing.at_hand):
        answer.notes.append(advice)
    return answer


@contextmanager
def _changes_file(
    place: Place | None, journal: "Journal | None", streams: bool, comm: Communicator
) -> Iterator[IO[bytes] | None]:
    """It appears whole at the end, unless it is to be read or resumed before: then it grows by whole batches."""
    if place is None or comm.rank > 0:
        yield None
    elif journal is None and not streams:
        with atomic_file(place) as file:
            yield file
    else:
        kept = journal.changes_written if journal else 0
        with open(place, "a+b") as file:
            if file.tell() < kept or (journal and journal.stats and not kept):
                raise GrapeError(f"{place} lacks the changes of the batches that are done. Resume without --changes")
            file.truncate(kept)
            file.seek(kept)
            yield file


class _ChangesWriter:
    def __init__(self, file: IO[bytes] | None, exact_ids: bool, comm: Communicator) -> None:
        self._file, self._format, self._comm = file, Csv(exact_ids), comm
        self._header: bytes | None = None  # of a file that is being resumed
        if file and file.tell():
            file.seek(0)
            self._header = file.readline()
            file.seek(0, os.SEEK_END)
        self._header = comm.bcast(self._header)

    def write(self, label: str, changes: Answer, is_news: bool) -> None:
        """Collective. Without news it writes only the header, if that is still to be written."""
        labelled: Iterable[ResultRows] = (
            {"batch": Column(np.full(row_count(rows), label))} | rows for rows in rows_of(changes, self._comm) if rows
        )
        if self._header and OLD.encode() not in self._header:  # it goes on with the columns that it has
            labelled = map(without_old, labelled)
        for block in blocks_of(labelled, changes.vertex_map, self._comm):
            if self._file and not self._file.tell():
                self._file.write(self._format.head(list(block)))
            for piece in gathered_bytes(self._format.rows(block), self._comm):
                if self._file and is_news:
                    self._file.write(piece.data)
        if self._file:
            self._file.flush()

    def synced(self) -> int:
        """Gives how many bytes are safely written."""
        if self._file is None:
            return 0
        sync_file(self._file)
        return self._file.tell()


def _summary(stats: list[dict[str, Any]], resumed: int, rebuilds: int) -> list[str]:
    notes = [f"resumed after {resumed:,} batch(es) of updates"] if resumed else []
    if not stats:
        return [*notes, "there were no updates"]
    repaired = sum(batch["incremental"] for batch in stats)
    median = statistics.median(batch["seconds"] for batch in stats)
    notes.append(
        f"{len(stats):,} batch(es) of updates: {repaired:,} repaired and {len(stats) - repaired:,} run afresh, "
        f"in {1000 * median:,.2f} ms at the median"
    )
    if rebuilds:
        notes.append(f"the fragments were built anew {rebuilds:,} time(s), for a large batch or for more room")
    return notes
