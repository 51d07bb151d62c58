"""Delta tables. Their makers' library reads the log, on one rank, and the ranks share the files that it lists."""

import os
import re
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, unquote

import numpy as np

from grape.address import Address
from grape.arrays import Array
from grape.errors import GrapeError
from grape.graph.cells import mask_of
from grape.places import Location

_READER_VERSION = 3
_READER_FEATURES = {
    *("columnMapping", "deletionVectors", "timestampNtz", "typeWidening"),
    *("v2Checkpoint", "vacuumProtocolCheck", "variantType"),
}
_DECORATION = re.compile(r"\x1b\[\d+m|↳")  # of the library's messages, for a terminal
_STORED_NAME = b"delta.columnMapping.physicalName"


class DataFile(NamedTuple):
    path: Location
    partition_values: dict[str, str]  # by stored name, without those that are null
    deleted: Array  # the numbers of its rows that are no longer in the table, from 0


class Snapshot(NamedTuple):
    """The table's latest version."""

    schema: Any  # Arrow's
    stored_names: list[str]  # of its columns in the files. They differ once a column may be renamed
    files: list[DataFile]


def snapshot_of(folder: Location) -> Snapshot:
    try:
        from deltalake import DeltaTable
        from deltalake.exceptions import DeltaError
    except ImportError:
        raise GrapeError(f"{folder}: a Delta table needs deltalake. Run: pip install deltalake") from None
    try:
        if isinstance(folder, Address):
            return _snapshot(DeltaTable(str(folder), storage_options=_storage_options(folder)), folder)
        return _snapshot(DeltaTable(folder.absolute()), folder)
    except (DeltaError, OSError, ValueError) as error:
        cause = " ".join(_DECORATION.sub("", str(error)).split())
        cause = folder.cause_of(cause) if isinstance(folder, Address) else cause
        raise GrapeError(f"{folder}: this Delta table cannot be read: {cause}") from None


def _snapshot(table: Any, folder: Location) -> Snapshot:
    import pyarrow as pa

    _check_protocol(table)
    schema, actions = pa.schema(table.schema().to_arrow()), pa.table(table.get_add_actions(flatten=True))
    if not len(actions):
        raise ValueError("it has no rows")
    is_mapped = table.metadata().configuration.get("delta.columnMapping.mode") == "name"
    stored = {field.name: field.metadata[_STORED_NAME].decode() if is_mapped else field.name for field in schema}
    partitions = {
        stored[name]: actions[f"partition.{name}"].cast(pa.string()).to_pylist()
        for name in table.metadata().partition_columns
    }
    deleted, files = _deleted_rows(table), []
    for number, path in enumerate(map(unquote, actions["path"].to_pylist())):
        if path.startswith("/") or ":/" in path:
            raise ValueError("it has files outside its folder, as a shallow clone does. Make a deep clone")
        values = {name: column[number] for name, column in partitions.items() if column[number] is not None}
        files.append(DataFile(folder / path, values, deleted.get(path.rpartition("/")[2], np.empty(0, np.int64))))
    return Snapshot(schema, list(stored.values()), sorted(files, key=lambda file: str(file.path)))


def _check_protocol(table: Any) -> None:
    protocol = table.protocol()
    unknown = sorted(set(protocol.reader_features or ()) - _READER_FEATURES)
    if protocol.min_reader_version > _READER_VERSION:
        unknown = [f"version {protocol.min_reader_version} of the protocol"]
    if table.metadata().configuration.get("delta.columnMapping.mode") == "id":
        unknown = ["column mapping by id"]
    if unknown:
        raise ValueError(f"it uses {unknown[0]}. Export it as Parquet")


def _deleted_rows(table: Any) -> dict[str, Array]:
    """By the file's name."""
    import pyarrow as pa

    if "deletionVectors" not in (table.protocol().reader_features or ()):
        return {}
    return {
        unquote(uri.as_py()).rpartition("/")[2]: np.flatnonzero(~mask_of(kept.values))
        for batch in pa.RecordBatchReader.from_stream(table.deletion_vectors())
        for uri, kept in zip(batch["filepath"], batch["selection_vector"], strict=True)
    }


def _storage_options(folder: Address) -> dict[str, str]:
    """The library reads the usual variables itself. These are what Arrow takes besides, mostly from an S3 address."""
    origin = folder.origin
    if origin.scheme != "s3":
        return {}
    settings = dict(parse_qsl(origin.query))
    endpoint = settings.get("endpoint_override") or os.environ.get("AWS_ENDPOINT_URL_S3", "")
    if endpoint and "://" not in endpoint:
        endpoint = f"{settings.get('scheme', 'https')}://{endpoint}"
    options = {
        "AWS_ACCESS_KEY_ID": unquote(origin.user),
        "AWS_SECRET_ACCESS_KEY": unquote(origin.secret),
        "AWS_REGION": settings.get("region", ""),
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_ALLOW_HTTP": "true",  # only an endpoint that says so is reached by HTTP
    }
    return {name: value for name, value in options.items() if value}
