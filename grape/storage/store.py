"""Fragments on disk, ready to be mapped into memory. docs/storage.md has the format."""

import dataclasses
import shutil
import uuid
from pathlib import Path
from typing import Any

import numpy as np

from grape.atomic import sync_folder, writing_to
from grape.errors import GrapeError
from grape.graph.cells import text_of
from grape.graph.columns import ColumnType
from grape.graph.directory import Directory
from grape.graph.facts import Facts
from grape.graph.partition import Partition
from grape.graph.ranges import Ranges
from grape.graph.rows import Adjacency
from grape.graph.sorting import SortedKeys
from grape.graph.vertex_map import VertexMap
from grape.loading.building.localising import Draft, addresses_of, restore
from grape.loading.building.placement import place
from grape.loading.schema import Schema
from grape.mpi.communicator import Communicator
from grape.storage.array_files import Entry, map_arrays, read_share, save_arrays, save_share, table_length
from grape.storage.migrations import store_1, store_2
from grape.storage.sealed import read_sealed, write_sealed

VERSION = 3
MANIFEST = "grape-store.json"
_DATA = "grape-data-"


def is_store(path: Path) -> bool:
    return (path / MANIFEST).is_file() or (path.is_dir() and any(path.glob(f"{_DATA}*")))


def check_store_folder(path: Path) -> None:
    """Refuse, before the work, a place where a store would mix with other files."""
    if path.exists() and not (path.is_dir() and (is_store(path) or not any(path.iterdir()))):
        raise GrapeError(f"{path}: it exists and is not a store. Name a new or empty folder")
    if not path.absolute().parent.is_dir():
        raise GrapeError(f"{path}: the folder {path.parent} does not exist. Make it first")


def save_store(partition: Partition, path: Path, comm: Communicator, schema: Schema | None = None) -> None:
    """The arrays go to a new subfolder, and replacing the manifest then switches to them in one step."""
    data = path / comm.bcast(f"{_DATA}{uuid.uuid4().hex[:12]}")
    is_new = not comm.any(path.exists())
    try:
        with comm.together():
            with writing_to(path):
                data.mkdir(parents=True, exist_ok=True)
            files, columns = _save_files(partition, data, comm.rank)
            everyone = comm.gather(files)
            if comm.rank == 0:
                sync_folder(path)
                manifest = {
                    "facts": dataclasses.asdict(partition.facts),
                    "partitioner": partition.partitioner,
                    "order_is_stated": partition.order_is_stated,
                    "sizes": partition.sizes.tolist(),
                    "weights": partition.weights.tolist(),
                    "schema": vars(schema or Schema()),
                    "data": data.name,
                    "files": {name: entry for theirs in everyone for name, entry in theirs.items()},
                }
                write_sealed(path / MANIFEST, VERSION, manifest | columns)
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
    version, manifest = read_sealed(path / MANIFEST, VERSION, "store")
    if version < 2:
        manifest = store_1.as_version_2(manifest, path)
    return store_2.as_version_3(manifest) if version < 3 else manifest


def facts_of_store(path: Path) -> Facts:
    return Facts(**read_manifest(path)["facts"])


def schema_of_store(path: Path) -> Schema:
    return Schema(**read_manifest(path).get("schema", {}))


def open_store(path: Path, comm: Communicator) -> Partition:
    """Each rank maps its fragments, and reads an equal share of the vertices and of each dictionary."""
    manifest = read_manifest(path)
    folder = path / manifest["data"]
    facts, files = Facts(**manifest["facts"]), manifest["files"]
    homes = Ranges.even(facts.vertices, comm.size)
    ids, shares = read_share(folder, files, "vertices", homes.of(comm.rank))
    vertex_map = VertexMap.of(SortedKeys(homes, ids), None, comm)
    del ids
    vertex_columns = _column_types(manifest["vertex_columns"], folder, files, comm)
    for (name, kind), share in zip(vertex_columns.items(), shares, strict=True):
        vertex_map.columns[name] = kind, share
    edge_columns = _column_types(manifest["edge_columns"], folder, files, comm)

    sizes, weights = np.array(manifest["sizes"], np.int64), np.array(manifest["weights"], np.int64)
    holder, drafts = place(weights, comm.size), []
    for number in np.flatnonzero(holder == comm.rank).tolist():
        arrays = map_arrays(folder / f"fragment-{number}.bin", files[f"fragment-{number}.bin"])
        rows = Adjacency(arrays["offsets"], arrays["targets"], arrays["data"])
        drafts.append(Draft(number, int(sizes[number]), arrays["indices"], rows))
    directory = Directory.of(homes, addresses_of(drafts, homes, comm), sizes, comm)
    data = files["fragment-0.bin"]["arrays"]["data"]
    empty = np.empty((0, data["shape"][1]), data["type"])
    partition = Partition(
        facts, vertex_map, edge_columns, manifest["partitioner"], directory, sizes, weights, holder, empty
    )
    partition.order_is_stated = manifest["order_is_stated"]
    partition.fragments = restore(drafts, partition, comm)
    return partition


def _save_files(partition: Partition, folder: Path, rank: int) -> tuple[dict[str, Entry], dict[str, list[Any]]]:
    """Write this rank's fragments, and its shares of the vertices and of the dictionaries.

    Gives the manifest's entries for these files, and its lists of columns.
    """
    vertex_map, listed = partition.vertex_map, {}
    shares = [share for _, share in vertex_map.columns.values()]
    files = save_share(folder, "vertices", vertex_map.ranges.of(rank), vertex_map.share(rank), shares)
    vertex_columns = {name: kind for name, (kind, _) in vertex_map.columns.items()}
    for of, columns in (("vertex", vertex_columns), ("edge", partition.edge_columns)):
        described = listed[f"{of}_columns"] = list[Any]()
        for number, (name, kind) in enumerate(columns.items()):
            table = None
            if kind.dictionary is not None:
                table, (ranges, entries) = f"{of}-dictionary-{number}", kind.dictionary
                files |= save_share(folder, table, ranges.of(rank), entries, [])
            described.append((name, kind.kind, table))
    for fragment in partition.fragments:
        name = f"fragment-{fragment.number}.bin"
        files[name] = save_arrays(folder / name, {"indices": fragment.indices, **fragment.rows._asdict()})
    return files, listed


def _column_types(
    listed: list[Any], folder: Path, files: dict[str, Entry], comm: Communicator
) -> dict[str, ColumnType]:
    """A column is listed as (name, kind, dictionary): a table's name, or the words themselves."""
    types = {}
    for name, kind, dictionary in listed:
        if dictionary is None:
            types[name] = ColumnType(kind)
            continue
        is_table = isinstance(dictionary, str)
        ranges = Ranges.even(table_length(files, dictionary) if is_table else len(dictionary), comm.size)
        mine = ranges.of(comm.rank)
        if is_table:
            entries, _ = read_share(folder, files, dictionary, mine)
        else:
            entries = text_of(dictionary[mine.start : mine.stop])
        types[name] = ColumnType(kind, SortedKeys(ranges, entries))
    return types
