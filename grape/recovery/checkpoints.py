"""The checkpoint folder: its lock, when to save, and finding the newest sound checkpoint. See docs/storage.md."""

import fcntl
import io
import shutil
import signal
import sys
import threading
import time
import zlib
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any, Self

from grape.errors import GrapeError
from grape.fragments.cutting import Partition
from grape.fragments.store import checksum, open_store, save_store
from grape.options import Request, RunOptions, picked
from grape.plugin.algorithm import Algorithm
from grape.recovery import state
from grape.recovery.identity import check_same, job_identity, names_a_graph, parameter_identity
from grape.runtime.fixpoint import Observer
from grape.runtime.timeline import Timeline
from grape.runtime.worker import AGAIN, NEWS, QUIT, SAVE, STOP, Query, Worker
from grape.writing.atomic import NewerVersion, atomic_file, read_sealed, sync_folder, write_sealed

VERSION = 1
LEAST_SECONDS = 10.0  # between checkpoints that go by time
PATIENCE = 25  # and at least this many times what the last one took, which keeps their cost under 4%
_LOCK, _JOB, _GRAPH, _FINISHED, _MANIFEST = "lock", "job.json", "graph", "finished", "checkpoint.json"
_STEP = "superstep-"
_KEPT_FLAGS = {"again": AGAIN, "news": NEWS, "stop": STOP}


class Stopped(GrapeError):
    status = 128 + signal.SIGTERM


class _Summing(io.RawIOBase):
    def __init__(self, file: IO[bytes]) -> None:
        self._file, self.crc32 = file, 0

    def write(self, data: Any) -> int:
        data = data.raw() if hasattr(data, "raw") else data
        self.crc32 = zlib.crc32(data, self.crc32)
        return self._file.write(data)


class Recovery(Observer):
    """Used in this order: as a context, `saved_partition`, `begin`, `restore`, and then as an observer."""

    def __init__(self, plugin: type[Algorithm], request: Request, timeline: Timeline, notes: list[str]) -> None:
        self._plugin, self._request, self._timeline, self._notes = plugin, request, timeline, notes
        self._options, self._comm = picked(RunOptions, request.options), timeline.comm
        self._folder = Path(self._options.checkpoint or "")
        self._exits = ExitStack()
        self._job: dict[str, Any] | None = None  # what the folder says of the job that is being resumed
        self._newest: Path | None = None
        self._resumed_from: int | None = None
        self._saved, self._seconds, self._terminated, self._tried = 0, 0.0, False, False

    def __enter__(self) -> Self:
        with self._exits:
            if self._comm.rank == 0:
                self._claim_folder()
            self._identity = self._comm.bcast(self._comm.rank or job_identity(self._plugin, self._request))
            if self._options.resume and (self._folder / _JOB).exists():
                self._job = read_sealed(self._folder / _JOB, VERSION, "checkpoint")
                check_same(self._job, self._identity, self._folder)
            self._exits = self._exits.pop_all()
        return self

    def __exit__(self, failure: object, *others: object) -> None:
        with self._exits:
            if failure is None and self._comm.rank == 0:
                (self._folder / _FINISHED).touch()

    def saved_partition(self) -> Partition | None:
        if self._job is None or not names_a_graph(self._request):
            return None
        with self._timeline.stage("load"):
            return open_store(self._folder / _GRAPH, self._comm)

    def begin(self, query: Query, partition: Partition) -> None:
        identity = (
            self._identity | parameter_identity(query.parameters) | {"--fragments": partition.ownership.fragments}
        )
        if not names_a_graph(self._request):  # it is in memory, so it has been cut again, and must come out the same
            identity["graph"] = f"in memory, with checksum {checksum(partition, self._comm):x}"
        began = time.perf_counter()
        if self._job is not None:
            check_same(self._job, identity, self._folder)
        else:
            with self._timeline.stage("write"):
                if self._comm.rank == 0:
                    (self._folder / _JOB).unlink(missing_ok=True)
                    self._remove_all_but()
                if names_a_graph(self._request):
                    save_store(partition, self._folder / _GRAPH, self._comm)
                if self._comm.rank == 0:
                    write_sealed(self._folder / _JOB, VERSION, identity)
        self._schedule(began)
        if self._comm.rank == 0:
            (self._folder / _FINISHED).unlink(missing_ok=True)
        if threading.current_thread() is threading.main_thread():
            before = signal.signal(signal.SIGTERM, lambda *_: setattr(self, "_terminated", True))
            self._exits.callback(signal.signal, signal.SIGTERM, before)

    def restore(self, workers: list[Worker]) -> int | None:
        """Gives the flags of the checkpoint's last exchange, or None to start from the beginning."""
        for step in self._comm.bcast(self._steps()[::-1] if self._job else []):
            manifest = self._sound(step, workers)
            if manifest is not None:
                for worker in workers:
                    state.restore((io.BytesIO(_part(step, s.g.number).read_bytes()) for s in worker.seats), worker)
                workers[0].query.superstep = self._resumed_from = manifest["superstep"]
                self._newest = step
                self._notes.append(f"resumed from the checkpoint after superstep {self._resumed_from:,}")
                return sum(flag for name, flag in _KEPT_FLAGS.items() if manifest[name])
        if self._options.resume:
            self._notes.append(f"there is no checkpoint in {self._folder} yet, so the run starts from the beginning")
        return None

    def request(self) -> int:
        due = self._options.checkpoint_every is None and time.perf_counter() > self._due
        return SAVE * due | QUIT * self._terminated

    def after_superstep(self, workers: list[Worker], flags: int) -> None:
        superstep, every = workers[0].query.superstep, self._options.checkpoint_every
        if flags & (SAVE | QUIT) or (every and superstep % every == 0):
            self._save(workers[0], superstep, flags)
        elif not self._tried:
            state.try_saving(workers[0])
        self._tried = True
        if flags & QUIT:
            raise Stopped(f"stopped by SIGTERM, and saved after superstep {superstep:,}. Add --resume to go on")

    def stats(self) -> dict[str, Any]:
        return {"resumed_from": self._resumed_from, "checkpoints": self._saved, "checkpoint_seconds": self._seconds}

    def _claim_folder(self) -> None:
        folder = self._folder
        try:
            folder.mkdir(exist_ok=True)
            if not (folder / _LOCK).exists() and not (folder / _JOB).exists() and any(folder.iterdir()):
                raise GrapeError(f"{folder}: it holds other files than checkpoints. Name a new or empty folder")
            fcntl.flock(self._exits.enter_context((folder / _LOCK).open("a")), fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise GrapeError(f"{folder}: another job is using this checkpoint folder. Give each its own") from None
        except OSError as error:
            raise GrapeError(f"{folder}: cannot be written: {error.strerror}") from None
        if self._steps() and not (self._options.resume or (folder / _FINISHED).exists()):
            raise GrapeError(f"{folder}: it has checkpoints of an unfinished job. Pass --resume, or delete the folder")

    def _steps(self) -> list[Path]:
        """The complete checkpoints, from the oldest."""
        return sorted(manifest.parent for manifest in self._folder.glob(f"{_STEP}*/{_MANIFEST}"))

    def _sound(self, step: Path, workers: list[Worker]) -> dict[str, Any] | None:
        manifest, damage = None, None
        try:
            manifest = read_sealed(step / _MANIFEST, VERSION, "checkpoint")
            for seat in workers[0].seats:
                if zlib.crc32(_part(step, seat.g.number).read_bytes()) != manifest["crc32"][str(seat.g.number)]:
                    damage = f"the checksum of {_part(step, seat.g.number).name} is wrong"
        except NewerVersion:
            raise
        except (GrapeError, OSError) as error:
            damage = str(error)
        damage = next(filter(None, self._comm.allgather(damage)), None)
        if damage and self._comm.rank == 0:
            print(f"grape: warning: {step} is damaged, so an earlier state is used: {damage}", file=sys.stderr)
        return None if damage else manifest

    def _save(self, worker: Worker, superstep: int, flags: int) -> None:
        began, step = time.perf_counter(), self._folder / f"{_STEP}{superstep:012}"
        if self._comm.rank == 0:
            shutil.rmtree(step, ignore_errors=True)
            try:
                step.mkdir()
            except OSError as error:
                raise GrapeError(f"{step}: cannot be written: {error.strerror}") from None
        self._comm.barrier()
        sums = {}
        for seat in worker.seats:
            with atomic_file(_part(step, seat.g.number)) as file:
                state.save(summing := _Summing(file), worker, seat)
            sums[str(seat.g.number)] = summing.crc32
        sums = {number: crc32 for theirs in self._comm.allgather(sums) for number, crc32 in theirs.items()}
        if self._comm.rank == 0:
            kept = {name: bool(flags & flag) for name, flag in _KEPT_FLAGS.items()}
            write_sealed(step / _MANIFEST, VERSION, {"superstep": superstep, "crc32": sums, **kept})
            sync_folder(self._folder)
            self._remove_all_but(step, self._newest)
        self._comm.barrier()
        self._newest, self._saved = step, self._saved + 1
        self._seconds += time.perf_counter() - began
        self._schedule(began)

    def _schedule(self, began: float) -> None:
        now = time.perf_counter()
        self._due = now + max(LEAST_SECONDS, PATIENCE * (now - began))

    def _remove_all_but(self, *kept: Path | None) -> None:
        for step in set(self._folder.glob(f"{_STEP}*")) - set(kept):
            (step / _MANIFEST).unlink(missing_ok=True)
            shutil.rmtree(step, ignore_errors=True)


def _part(step: Path, fragment: int) -> Path:
    return step / f"fragment-{fragment}.pickle"
