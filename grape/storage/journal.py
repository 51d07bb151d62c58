"""The journal of a stream of updates: a line for each batch that is done with. See docs/checkpoints.md."""

import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from grape.atomic import sync_file, sync_folder
from grape.errors import GrapeError
from grape.graph.cells import text_of
from grape.mpi.communicator import Communicator
from grape.storage.lock import FolderLock
from grape.storage.migrations import journal_1
from grape.storage.sealed import NewerVersion, sealed, unsealed
from grape.updates.batch import REMOVE, UpdateBatch

VERSION = 2
JOURNAL = "updates.journal"


class Journal:
    """The first rank keeps the file. `replayed` is collective, and comes first."""

    def __init__(self, folder: Path, lock: FolderLock, comm: Communicator) -> None:
        self._path, self._lock, self._comm = folder / JOURNAL, lock, comm
        self._digests: dict[str, int] = {}  # of the batches that were replayed, by label
        self.stats: list[dict[str, Any]] = []  # of those
        self.changes_written = 0  # bytes, after the last of them

    def replayed(self) -> Iterator[UpdateBatch]:
        entries = self._entries() if self._comm.rank == 0 and self._path.exists() else iter(())
        while (entry := self._comm.bcast(next(entries, None))) is not None:
            ends = np.array(entry["ends"], object if isinstance(entry["ends"][0][0], str) else np.int64)
            batch = UpdateBatch.of(ends, np.array(entry["weights"], np.float64), np.array(entry["actions"]))
            batch.columns = {name: text_of(cells) for name, cells in entry["columns"].items()}
            batch.label, batch.default_weight = entry["label"], entry.get("default_weight", np.nan)
            self._digests[batch.label], self.changes_written = _digest(batch), entry["changes_written"]
            self.stats.append(entry["stats"])
            yield batch

    def has(self, batch: UpdateBatch) -> bool:
        """Whether this batch was applied before the job was resumed."""
        if self._digests.get(batch.label, _digest(batch)) != _digest(batch):
            raise batch.fault(0, f"the batch {batch.label!r} was applied before, with other rows. Give it a new name")
        return batch.label in self._digests

    def append(self, batch: UpdateBatch, stats: dict[str, Any], changes_written: int) -> None:
        if self._comm.rank > 0:
            return
        self._lock.check()
        entry = _rows(batch) | {"label": batch.label, "stats": stats, "changes_written": changes_written}
        with self._path.open("ab") as file:
            is_new = not file.tell()
            file.write(sealed(VERSION, entry) + b"\n")
            sync_file(file)
        if is_new:
            sync_folder(self._path.parent)

    def _entries(self) -> Iterator[dict[str, Any]]:
        """A last line that is cut short is of a batch that was never done with, and is dropped."""
        with self._path.open("r+b") as file:
            for number, line in enumerate(file, 1):
                if not line.endswith(b"\n"):
                    file.truncate(file.tell() - len(line))
                    return
                try:
                    version, entry = unsealed(line, self._path, VERSION, "journal")
                    yield journal_1.as_version_2(entry) if version < 2 else entry
                except NewerVersion:
                    raise
                except GrapeError:
                    raise GrapeError(
                        f"{self._path}, line {number}: the journal is damaged. Remove this line and all after it, "
                        "and send those batches again"
                    ) from None


def _rows(batch: UpdateBatch) -> dict[str, Any]:
    weights = np.where(np.isnan(batch.weights), np.array(None), batch.weights)
    return {
        "ends": batch.pairs(),
        "weights": weights.tolist(),
        "actions": batch.actions.tolist(),
        "columns": {name: cells.tolist() for name, cells in batch.columns.items()},
    }


def _digest(batch: UpdateBatch) -> int:
    """Of the edges that the batch adds, with their weights, of those that it removes, and of their columns."""
    removes = batch.actions == REMOVE
    columns = [cells.tolist() for cells in batch.columns.values()]
    return zlib.crc32(repr((batch.pairs(), batch.weights[~removes].tolist(), removes.tolist(), columns)).encode())
