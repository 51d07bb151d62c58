"""Fragments on disk, ready to be mapped into memory. docs/storage.md has the format."""

import dataclasses
import mmap
import shutil
import uuid
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from grape.arrays import Array
from grape.errors import GrapeError
from grape.fragments.adjacency import Adjacency
from grape.fragments.columns import ColumnType
from grape.fragments.cutting import FragmentArrays, Partition
from grape.fragments.graph import Catalog, Facts
from grape.fragments.ids import VertexIds
from grape.fragments.ownership import Ownership
from grape.fragments.placement import place
from grape.reading.source import arrow_text
from grape.transport.communicator import Communicator, as_bytes
from grape.writing.atomic import atomic_file, read_sealed, sync_folder, write_sealed

VERSION = 1
MANIFEST = "grape-store.json"
_DATA = "grape-data-"
_ALIGNMENT = 64


def is_store(path: Path) -> bool:
    return (path / MANIFEST).is_file() or (path.is_dir() and any(path.glob(f"{_DATA}*")))


def check_store_folder(path: Path) -> None:
    """Refuse, before the work, a place where a store would mix with other files."""
    if path.exists() and not (path.is_dir() and (is_store(path) or not any(path.iterdir()))):
        raise GrapeError(f"{path}: it exists and is not a store. Name a new or empty folder")
    if not path.absolute().parent.is_dir():
        raise GrapeError(f"{path}: the folder {path.parent} does not exist. Make it first")


def save_store(partition: Partition, path: Path, comm: Communicator) -> None:
    """The arrays go to a new subfolder, and replacing the manifest then switches to them in one step."""
    data = path / comm.bcast(f"{_DATA}{uuid.uuid4().hex[:12]}")
    is_new = not comm.any(path.exists())
    try:
        with comm.together():
            _make(data)
            files = dict(_save(data / f"fragment-{f.number}.bin", _fragment_arrays(f)) for f in partition.fragments)
            if comm.rank == 0:
                files.update([_save(data / "vertices.bin", _vertex_arrays(partition))])
            files = {name: entry for theirs in comm.allgather(files) for name, entry in theirs.items()}
            if comm.rank == 0:
                sync_folder(path)
                write_sealed(path / MANIFEST, VERSION, _description(partition) | {"data": data.name, "files": files})
    except Exception:
        if comm.rank == 0:
            shutil.rmtree(path if is_new else data, ignore_errors=True)
        raise
    if comm.rank == 0:
        for old in set(path.glob(f"{_DATA}*")) - {data}:
            shutil.rmtree(old, ignore_errors=True)


def read_manifest(path: Path) -> dict[str, Any]:
    if not (path / MANIFEST).is_file():
        raise GrapeError(f"{path}: the store is incomplete: {MANIFEST} is missing. Write it again")
    return read_sealed(path / MANIFEST, VERSION, "store")


def open_store(path: Path, comm: Communicator) -> Partition:
    manifest = read_manifest(path)

    def mapped(name: str) -> dict[str, Array]:
        return _mapped(path / manifest["data"] / name, manifest["files"][name])

    shared = mapped("vertices.bin")
    ids = VertexIds(shared["ids"] if "ids" in shared else arrow_text(shared["id_bytes"], shared["id_starts"]))
    kinds = {
        which: {name: ColumnType(integral, words and tuple(words)) for name, integral, words in manifest[which]}
        for which in ("vertex_columns", "edge_columns")
    }
    columns = {n: (kind, shared[f"column-{c}"]) for c, (n, kind) in enumerate(kinds["vertex_columns"].items())}
    catalog = Catalog(Facts(**manifest["facts"]), ids, columns, kinds["edge_columns"])
    ownership, holder = Ownership(shared["order"], shared["starts"]), place(shared["weights"], comm.size)
    fragments = []
    for number in np.flatnonzero(holder == comm.rank).tolist():
        arrays = mapped(f"fragment-{number}.bin")
        rows = Adjacency(arrays["offsets"], arrays["targets"], arrays["data"])
        fragments.append(FragmentArrays(number, len(ownership.inner(number)), arrays["indices"], rows))
    return Partition(catalog, manifest["partitioner"], ownership, shared["weights"], holder, fragments, shared["empty"])


def checksum(partition: Partition, comm: Communicator) -> int:
    """A digest of the whole partition, the same on any number of ranks."""
    mine = sum(_digest(_fragment_arrays(fragment)) for fragment in partition.fragments)
    return comm.sum(mine) + _digest(_vertex_arrays(partition))


def _digest(arrays: dict[str, Array]) -> int:
    digest = 0
    for array in arrays.values():
        digest = zlib.crc32(as_bytes(array).data, digest)
    return digest


def _make(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise GrapeError(f"{folder.parent}: cannot be written: {error.strerror}") from None


def _fragment_arrays(fragment: FragmentArrays) -> dict[str, Array]:
    return {"indices": fragment.indices, **fragment.rows._asdict()}


def _vertex_arrays(partition: Partition) -> dict[str, Array]:
    ids, ownership = partition.catalog.ids, partition.ownership
    arrays = {
        "order": ownership.order,
        "starts": ownership.starts,
        "weights": partition.weights,
        "empty": partition.empty,
    }
    arrays |= {f"column-{c}": held for c, (_, held) in enumerate(partition.catalog.vertex_columns.values())}
    if not ids.are_text:
        return arrays | {"ids": ids.sorted}
    _, starts, text = ids.sorted.buffers()
    starts = np.frombuffer(starts, np.int64)[ids.sorted.offset :][: len(ids) + 1]
    return arrays | {"id_starts": starts, "id_bytes": np.frombuffer(text, np.uint8)[: starts[-1]]}


def _description(partition: Partition) -> dict[str, Any]:
    catalog = partition.catalog
    return {
        "facts": dataclasses.asdict(catalog.facts),
        "partitioner": partition.partitioner,
        "vertex_columns": [(name, kind.integral, kind.words) for name, (kind, _) in catalog.vertex_columns.items()],
        "edge_columns": [(name, kind.integral, kind.words) for name, kind in catalog.edge_columns.items()],
    }


def _save(path: Path, arrays: dict[str, Array]) -> tuple[str, dict[str, Any]]:
    listed, size, digest = {}, 0, 0
    with atomic_file(path) as file:
        for name, array in arrays.items():
            listed[name] = {"type": array.dtype.str, "shape": array.shape, "offset": size}
            for data in (as_bytes(array).data, bytes(_ALIGNMENT - array.nbytes % _ALIGNMENT)):
                size += file.write(data)
                digest = zlib.crc32(data, digest)
    return path.name, {"bytes": size, "crc32": digest, "arrays": listed}


def _mapped(path: Path, entry: dict[str, Any]) -> dict[str, Array]:
    try:
        with path.open("rb") as file:
            data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)
    except (OSError, ValueError) as error:
        raise GrapeError(f"{path}: the store is damaged: {getattr(error, 'strerror', error)}. Write it again") from None
    if len(data) != entry["bytes"] or zlib.crc32(data) != entry["crc32"]:
        raise GrapeError(f"{path}: the store is damaged: this file's checksum is wrong. Write the store again")
    return {n: np.ndarray(a["shape"], a["type"], data, a["offset"]) for n, a in entry["arrays"].items()}
