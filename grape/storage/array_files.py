"""Files of named arrays, and tables that are spread over such files. A store's manifest describes each file."""

import mmap
import zlib
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from grape.arrays import Array
from grape.atomic import atomic_file
from grape.errors import GrapeError
from grape.graph.cells import arrow_text
from grape.graph.values import Values, concatenate, take, text_buffers
from grape.mpi.communicator import as_bytes
from grape.storage.sealed import file_checksum

Entry: TypeAlias = dict[str, Any]  # what the manifest says of one file
PART_ROWS = 1 << 20  # of a table in one file, so that any number of ranks can each read just a share
_ALIGNMENT = 64


def save_arrays(path: Path, arrays: dict[str, Array]) -> Entry:
    listed, size, crc = {}, 0, 0
    with atomic_file(path) as file:
        for name, array in arrays.items():
            listed[name] = {"type": array.dtype.str, "shape": array.shape, "offset": size}
            for data in (as_bytes(array).data, bytes(_ALIGNMENT - array.nbytes % _ALIGNMENT)):
                size += file.write(data)
                crc = zlib.crc32(data, crc)
    return {"bytes": size, "crc32": crc, "arrays": listed}


def map_arrays(path: Path, entry: Entry) -> dict[str, Array]:
    """Only the pages that are used later take memory."""
    try:
        with path.open("rb") as file:
            data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)
        crc = file_checksum(path)
    except (OSError, ValueError) as error:
        raise GrapeError(f"{path}: the store is damaged: {getattr(error, 'strerror', error)}. Write it again") from None
    if len(data) != entry["bytes"] or crc != entry["crc32"]:
        raise GrapeError(f"{path}: the store is damaged: this file's checksum is wrong. Write the store again")
    return {name: np.ndarray(at["shape"], at["type"], data, at["offset"]) for name, at in entry["arrays"].items()}


def save_share(folder: Path, table: str, rows: range, keys: Values, columns: list[Array]) -> dict[str, Entry]:
    """Write some rows of a table: their keys, which are numbers or text, and their columns."""
    entries = {}
    for begin in range(0, len(rows), PART_ROWS):
        part = slice(begin, begin + PART_ROWS)
        if isinstance(keys, np.ndarray):
            arrays = {"ids": keys[part]}
        else:
            arrays = dict(zip(("id_bytes", "id_starts"), text_buffers(keys[part]), strict=True))
        arrays |= {f"column-{number}": column[part] for number, column in enumerate(columns)}
        name = f"{table}-{rows[part].start}.bin"
        described = {"table": table, "rows": [rows[part].start, rows[part].stop]}
        entries[name] = save_arrays(folder / name, arrays) | described
    return entries


def table_length(files: dict[str, Entry], table: str) -> int:
    return max(entry["rows"][1] for entry in files.values() if entry.get("table") == table)


def read_share(folder: Path, files: dict[str, Entry], table: str, rows: range) -> tuple[Values, list[Array]]:
    """The keys and the columns of some rows of a table."""
    of_table = {name: entry["rows"] for name, entry in files.items() if entry.get("table") == table}
    parts = sorted((begin, end, name) for name, (begin, end) in of_table.items())
    overlapping = [(begin, end, name) for begin, end, name in parts if begin < rows.stop and rows.start < end]
    pieces = []
    for begin, end, name in overlapping or parts[:1]:  # even no rows have types
        arrays = map_arrays(folder / name, files[name])
        keys = arrays["ids"] if "ids" in arrays else arrow_text(arrays["id_bytes"], arrays["id_starts"])
        columns = [arrays[f"column-{number}"] for number in range(sum(n.startswith("column-") for n in arrays))]
        picks = np.arange(max(begin, rows.start), min(end, rows.stop)) - begin
        pieces.append([take(values, picks) for values in (keys, *columns)])
    keys, *columns = map(concatenate, zip(*pieces, strict=True))
    return keys, columns
