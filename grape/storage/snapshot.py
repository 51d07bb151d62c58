"""One checkpoint: the state after one superstep, in a folder of its own. docs/checkpoints.md has the format."""

import dataclasses
import functools
import io
import shutil
import types
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np

from grape.arrays import Array, distinct
from grape.atomic import atomic_file, sync_folder, writing_to
from grape.engine.computation import Computation
from grape.engine.fragment_state import FragmentState
from grape.engine.status import Status
from grape.engine.worker import Worker
from grape.errors import GrapeError
from grape.mpi.communicator import Communicator
from grape.plugin.state import declared
from grape.storage import pickling
from grape.storage.migrations import built_ins, checkpoint_1
from grape.storage.sealed import NewerVersion, file_checksum, read_sealed, write_sealed
from grape.storage.state import engine_arrays, finish_restoring, group, restore_arrays

VERSION = 3
MANIFEST = "checkpoint.json"


class Damaged(GrapeError):
    pass


def save_snapshot(folder: Path, computation: Computation) -> None:
    """Collective. The manifest is written last, once every rank has synced its files."""
    comm, levels = computation.comm, list(_levels(computation))[::-1]
    if comm.rank == 0:
        shutil.rmtree(folder, ignore_errors=True)
        with writing_to(folder):
            folder.mkdir()
    comm.barrier()
    checksums: dict[str, int] = {}
    for level in levels:
        for state in level.fragments:
            checksums |= _save_fragment(folder / _stem(state), level.worker, state)
    everyone = comm.gather(checksums)
    if comm.rank == 0:
        manifest = {
            "superstep": computation.query.superstep,
            "plugin_version": computation.query.plugin._traits.version,
            "levels": [{"superstep": c.worker.superstep, **dataclasses.asdict(c.status or Status())} for c in levels],
            "files": {name: crc32 for theirs in everyone for name, crc32 in theirs.items()},
        }
        write_sealed(folder / MANIFEST, VERSION, manifest)
        sync_folder(folder.parent)


class Snapshot:
    """A checkpoint whose files are sound."""

    def __init__(self, folder: Path, job_version: int | None, comm: Communicator) -> None:
        """Collective. Raises `Damaged` on all ranks. `job_version` is the plugin's when the job began."""
        self.folder, damage = folder, None
        try:
            self._version, manifest = read_sealed(folder / MANIFEST, VERSION, "checkpoint")
            if self._version < 2:
                manifest = checkpoint_1.manifest_as_version_2(manifest, job_version)
            for name in sorted(manifest["files"])[comm.rank :: comm.size]:
                if file_checksum(folder / name) != manifest["files"][name]:
                    damage = f"the checksum of {name} is wrong"
        except NewerVersion:
            raise
        except (GrapeError, OSError) as error:
            damage = str(error)
        damage = next(filter(None, comm.allgather(damage)), None)
        if damage:
            raise Damaged(damage)
        self.superstep: int = manifest["superstep"]
        self.plugin_version: int | None = manifest["plugin_version"]
        self.levels: list[dict[str, Any]] = manifest["levels"]

    def restore(self, computation: Computation) -> None:
        """Put one level back as it was."""
        self._restore_counts(computation)
        computation.status = self._status(computation.level)
        computation.on_each_worker(self._restore_fragments)

    def upgrade(self, computation: Computation) -> bool:
        """Hand the first level's state to a later version of its plugin, as a superstep.

        Gives False for a built-in that cannot go on from it, and leaves the computation before its PEval.
        """
        query = computation.query
        upgrade = built_ins.upgrade_of(query.plugin, self.plugin_version or 0, query.parameters)
        if upgrade is None:
            query.superstep = self.superstep  # later checkpoints must have later numbers
            return False
        self._restore_counts(computation)
        computation.on_each_worker(self._upgrade_fragments, upgrade)
        computation.finish_superstep()
        return True

    def _upgrade_fragments(self, worker: Worker, upgrade: built_ins.Upgrade) -> None:
        if upgrade.is_restored:
            self._restore_fragments(worker, is_outdated=True)
        calls = []
        for state in worker.fragments:
            if upgrade.is_restored:
                saved = built_ins.Saved(vars(state.plugin), {}, state.share_of(worker.changed), self._status(0))
            else:
                saved = self._outdated_state(state)
            vars(state.plugin)["upgrade"] = functools.partial(upgrade.go_on, state.plugin)
            calls.append((state, (saved,)))
        worker.call_each("upgrade", calls)
        for state in worker.fragments:
            vars(state.plugin).pop("upgrade", None)

    def _status(self, level: int) -> Status:
        return Status(**{name: flag for name, flag in self.levels[level].items() if name != "superstep"})

    def _restore_counts(self, computation: Computation) -> None:
        computation.query.superstep = self.superstep
        computation.on_each_worker(setattr, "superstep", self.levels[computation.level]["superstep"])

    def _restore_fragments(self, worker: Worker, is_outdated: bool = False) -> None:
        """An outdated plugin gets what is saved of the declarations that it still has."""
        for state in worker.fragments:
            saved = self._pickled(state, state.parts.__getitem__, is_outdated)
            arrays = checkpoint_1.engine_arrays(saved) if self._version < 2 else self._arrays(state)
            if is_outdated:
                names = declared(type(state.plugin))
                arrays = {key: array for key, array in arrays.items() if key.partition("/")[2] in names}
            pickling.restore_plugin(saved, state)
            restore_arrays(arrays, worker, state)
        finish_restoring(worker)

    def _outdated_state(self, state: FragmentState) -> built_ins.Saved:
        """Its references are to the saved variables, and not to the plugin's present ones."""
        variables: dict[str, Array] = {}
        load = functools.partial(self._pickled, state, variables.get, is_outdated=True)
        arrays = checkpoint_1.engine_arrays(load()) if self._version < 2 else self._arrays(state)
        variables |= {name: values.reshape(-1).view(np.uint8) for name, values in group(arrays, "variables").items()}
        attributes = load()["attributes"]
        for name, value in group(arrays, "aggregates").items():
            attributes[name] = types.SimpleNamespace(value=value[()])
        changed = distinct(np.concatenate([np.empty(0, np.int32), *group(arrays, "altered").values()]))
        return built_ins.Saved(attributes, variables, changed, self._status(0))

    def _pickled(self, state: FragmentState, part: Callable[[str], Any], is_outdated: bool) -> Any:
        with (self.folder / f"{_stem(state)}.pickle").open("rb") as file:
            return pickling.load_plugin(file, state, part, is_outdated)

    def _arrays(self, state: FragmentState) -> dict[str, Array]:
        with np.load(self.folder / f"{_stem(state)}.npz") as archive:
            return dict(archive)


class _Checksummed(io.RawIOBase):
    def __init__(self, file: IO[bytes]) -> None:
        self._file, self.crc32 = file, 0

    def write(self, data: Any) -> int:
        data = data.raw() if hasattr(data, "raw") else data
        self.crc32 = zlib.crc32(data, self.crc32)
        return self._file.write(data)


def _save_fragment(stem: Path, worker: Worker, state: FragmentState) -> dict[str, int]:
    """Gives the checksum of each file by name."""
    with atomic_file(stem.with_suffix(".pickle")) as file:
        plugin_part = _Checksummed(file)
        pickling.save_plugin(plugin_part, state)
    with atomic_file(stem.with_suffix(".npz")) as file:
        engine_part: Any = _Checksummed(file)
        np.savez(engine_part, allow_pickle=False, **engine_arrays(worker, state))
    return {f"{stem.name}.pickle": plugin_part.crc32, f"{stem.name}.npz": engine_part.crc32}


def _levels(computation: Computation | None) -> Iterator[Computation]:
    while computation:
        yield computation
        computation = computation.below


def _stem(state: FragmentState) -> str:
    return f"fragment-{state.g.number}" + (f"-level-{state.level}" if state.level else "")
