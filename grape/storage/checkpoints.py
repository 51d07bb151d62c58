"""The checkpoint folder: its lock, when to save, and finding the newest sound checkpoint. See docs/checkpoints.md."""

import shutil
import signal
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

from grape.atomic import writing_to
from grape.engine.computation import Computation, Observer
from grape.engine.observers.timeline import Timeline
from grape.engine.query import Query
from grape.errors import GrapeError
from grape.graph.facts import Facts
from grape.graph.partition import Partition
from grape.loading.schema import Schema
from grape.mpi.signals import deferring_sigterm
from grape.plugin.algorithm import Algorithm
from grape.request import GraphRequest, RunRequest
from grape.storage.checksum import checksum
from grape.storage.identity import Identity, in_memory, is_named, saved_version
from grape.storage.journal import JOURNAL, Journal
from grape.storage.lock import LOCK, FolderLock
from grape.storage.migrations import checkpoint_1, checkpoint_2
from grape.storage.pickling import check_savable
from grape.storage.privacy import make_private
from grape.storage.sealed import read_sealed, write_sealed
from grape.storage.snapshot import MANIFEST, VERSION, Damaged, Snapshot, save_snapshot
from grape.storage.store import open_store, save_store, schema_of_store

LEAST_SECONDS = 10.0  # between checkpoints that go by time
PATIENCE = 25  # and at least this many times what the last one took, which keeps their cost under 4%
_JOB, _GRAPH, _FINISHED = "job.json", "graph", "finished"
_SNAPSHOT = "superstep-"


class Stopped(GrapeError):
    status = 128 + signal.SIGTERM


class Recovery(Observer):
    """Used in this order: as a context, `fragments`, `begin`, and then as an observer, which restores."""

    def __init__(self, plugin: type[Algorithm], request: RunRequest, timeline: Timeline, notes: list[str]) -> None:
        self.request = request  # once the folder is open, with the defaults of the release that began the job
        self._plugin, self._options, self._version = plugin, request.running, VERSION
        self._timeline, self._comm, self._notes = timeline, timeline.comm, notes
        self._folder = Path(self._options.checkpoint or "")
        self._lock, self._exits = FolderLock(self._folder), ExitStack()
        self._was_terminated: Callable[[], bool] = lambda: False
        self._saved_job: dict[str, Any] | None = None  # what the folder says of the job that is being resumed
        self._restoring: Snapshot | None = None  # until all its levels are back
        self._newest: Path | None = None
        self._resumed_from: int | None = None
        self._count, self._seconds = 0, 0.0  # of the checkpoints that this run saved
        self._is_savable = False

    def __enter__(self) -> Self:
        with self._exits:
            if self._comm.rank == 0:
                self._claim_folder()
            if self._options.resume and (self._folder / _JOB).exists():
                self._version, self._saved_job = read_sealed(self._folder / _JOB, VERSION, "checkpoint")
                if self._version < 3:
                    self.request = checkpoint_2.as_asked_then(self.request, self._saved_job)
            self._graph = self.request.graph
            self._identity = Identity(self._plugin, self._graph, self.request.updating, self._comm)
            if self._saved_job is not None:
                self._identity.check_against(self._saved_job, self._folder)
            self._exits = self._exits.pop_all()
        return self

    def __exit__(self, failure: object, *others: object) -> None:
        with self._exits:
            if failure is None and self._comm.rank == 0 and self._lock.is_signed_last():
                (self._folder / _FINISHED).touch()

    def fragments(
        self, needed: GraphRequest, loaded: Facts | None, load: Callable[[GraphRequest], tuple[Partition, Schema]]
    ) -> tuple[Partition, Schema]:
        """Those that the folder has saved, or else the graph's. It has these facts if it is `loaded` already."""
        job = self._saved_job
        if job is not None and is_named(self._graph):
            with self._timeline.stage("load"):
                partition = open_store(self._folder / _GRAPH, self._comm)
            self._schema = schema_of_store(self._folder / _GRAPH)
            self._identity.check_names(job, partition.facts.name, self._folder)
        elif job is not None and self._version < 3:
            needed = checkpoint_2.table_as_read_then(needed, self._comm)
            if self._version < 2 and loaded is None:
                needed = checkpoint_1.graph_in_memory(needed, self._graph, self._plugin._traits, self._comm)
            for request in checkpoint_2.graphs_in_memory(needed, loaded, job):
                partition, self._schema = load(request)
                if job["graph"] == in_memory(checksum(partition, self._comm)):
                    break
        else:
            partition, self._schema = load(needed)
        return checkpoint_2.with_former_rules(partition, job) if job and self._version < 3 else partition, self._schema

    def begin(self, query: Query, partition: Partition) -> None:
        """Get ready to observe the run, and to save it on SIGTERM."""
        self._record_job(query, partition)
        self._was_terminated = self._exits.enter_context(deferring_sigterm())

    def begin_stream(self, query: Query, partition: Partition) -> Journal:
        """In place of `begin`. A stream of updates is saved batch by batch, and its supersteps are not."""
        self._record_job(query, partition)
        return Journal(self._folder, self._lock, self._comm)

    def _record_job(self, query: Query, partition: Partition) -> None:
        """Or check that it is the one that is being resumed."""
        began = time.perf_counter()
        # A graph in memory has been cut again, and must have come out the same.
        digest = None if is_named(self._graph) else checksum(partition, self._comm)
        self._identity.complete(query.parameters, partition.count, digest)
        if self._saved_job is not None:
            self._identity.check_against(self._saved_job, self._folder)
        if self._comm.rank == 0:
            self._lock.sign()
        if self._saved_job is None:
            with self._timeline.stage("write"):
                self._save_job(partition)
        self._schedule(began)
        if self._comm.rank == 0:
            (self._folder / _FINISHED).unlink(missing_ok=True)

    def start(self, computation: Computation) -> None:
        if computation.level == 0 and self._options.resume:
            self._restoring = self._newest_sound()
        snapshot = self._restoring
        if snapshot is None:
            return
        if snapshot.plugin_version != self._plugin._traits.version:
            self._restoring = None
            self._identity.check_upgrade(snapshot.plugin_version, self._folder)
            if not snapshot.upgrade(computation):
                self._notes.append("an earlier version saved it, so the evaluation starts again on the saved graph")
            return
        snapshot.restore(computation)
        if computation.level == len(snapshot.levels) - 1:
            self._restoring = None

    def is_due(self) -> bool:
        by_time = self._options.checkpoint_every is None and time.perf_counter() > self._due
        return by_time or self._was_terminated()

    def after_superstep(self, computation: Computation, due: bool) -> None:
        superstep, every = computation.query.superstep, self._options.checkpoint_every
        if due or (every and superstep % every == 0):
            self._save(computation)
        elif not self._is_savable:  # say so now, and not when the first checkpoint is due
            for state in computation.fragments:
                check_savable(state)
        self._is_savable = True
        if due and self._comm.any(self._was_terminated()):
            raise Stopped(f"stopped by SIGTERM, and saved after superstep {superstep:,}. Add --resume to go on")

    def stats(self) -> dict[str, Any]:
        return {"resumed_from": self._resumed_from, "checkpoints": self._count, "checkpoint_seconds": self._seconds}

    def _claim_folder(self) -> None:
        folder = self._folder
        with writing_to(folder):
            if not (folder / LOCK).exists() and not (folder / _JOB).exists() and any(folder.glob("*")):
                raise GrapeError(f"{folder}: it holds other files than checkpoints. Name a new or empty folder")
            make_private(folder)
            self._exits.enter_context(self._lock.held())
        has_progress = self._snapshots() or (folder / JOURNAL).exists()
        if has_progress and not (self._options.resume or (folder / _FINISHED).exists()):
            raise GrapeError(f"{folder}: it has checkpoints of an unfinished job. Pass --resume, or delete the folder")

    def _save_job(self, partition: Partition) -> None:
        if self._comm.rank == 0:
            (self._folder / _JOB).unlink(missing_ok=True)
            (self._folder / JOURNAL).unlink(missing_ok=True)
            self._remove_all_but()
        if is_named(self._graph):
            save_store(partition, self._folder / _GRAPH, self._comm, self._schema)
        if self._comm.rank == 0:
            write_sealed(self._folder / _JOB, VERSION, self._identity.entries)

    def _snapshots(self) -> list[Path]:
        """The folders of the complete checkpoints, from the newest."""
        return sorted((manifest.parent for manifest in self._folder.glob(f"{_SNAPSHOT}*/{MANIFEST}")), reverse=True)

    def _newest_sound(self) -> Snapshot | None:
        for folder in self._comm.bcast(self._snapshots()) if self._saved_job else ():
            try:
                snapshot = Snapshot(folder, saved_version(self._saved_job or {}), self._comm)
            except Damaged as damage:
                if self._comm.rank == 0:
                    print(
                        f"grape: warning: {folder} is damaged, so an earlier state is used: {damage}", file=sys.stderr
                    )
                continue
            self._newest, self._resumed_from = folder, snapshot.superstep
            self._notes.append(f"resumed from the checkpoint after superstep {snapshot.superstep:,}")
            return snapshot
        self._notes.append(f"there is no checkpoint in {self._folder} yet, so the run starts from the beginning")
        return None

    def _save(self, computation: Computation) -> None:
        began, folder = time.perf_counter(), self._folder / f"{_SNAPSHOT}{computation.query.superstep:012}"
        if self._comm.rank == 0:
            self._lock.check()
        save_snapshot(folder, computation)
        if self._comm.rank == 0:
            self._remove_all_but(folder, self._newest)
        self._comm.barrier()
        self._newest = folder
        self._count += 1
        self._seconds += time.perf_counter() - began
        self._schedule(began)

    def _schedule(self, began: float) -> None:
        now = time.perf_counter()
        self._due = now + max(LEAST_SECONDS, PATIENCE * (now - began))

    def _remove_all_but(self, *kept: Path | None) -> None:
        for folder in set(self._folder.glob(f"{_SNAPSHOT}*")) - set(kept):
            (folder / MANIFEST).unlink(missing_ok=True)
            shutil.rmtree(folder, ignore_errors=True)
