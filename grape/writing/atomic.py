"""Files that appear complete or not at all, even if the process is killed while writing."""

import dataclasses
import json
import math
import os
import stat
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from grape.errors import GrapeError
from grape.options import Place
from grape.transport.communicator import Communicator


class NewerVersion(GrapeError):
    """A file from a later release. It is not damaged, and must not be replaced."""


@contextmanager
def atomic_file(place: Place) -> Iterator[IO[bytes]]:
    """The data has no name until it is complete. Where the file system cannot do that, it has a hidden one.

    A file that is replaced passes on its mode and its group.
    """
    path = Path(place).resolve()
    draft = draft_beside(path)
    try:
        try:
            descriptor, named = os.open(path.parent, os.O_TMPFILE | os.O_WRONLY, 0o666), False
        except (AttributeError, OSError):
            descriptor, named = os.open(draft, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o666), True
        with open(descriptor, "wb") as file:
            _copy_permissions(path, descriptor)
            yield file
            file.flush()
            os.fsync(descriptor)
            if not named:
                os.link(f"/proc/self/fd/{descriptor}", draft, src_dir_fd=descriptor, follow_symlinks=True)
        draft.replace(path)
        sync_folder(path.parent)
    except OSError as error:
        raise GrapeError(f"{place}: cannot be written: {error.strerror or error}") from None
    finally:
        with suppress(OSError):
            draft.unlink()


def draft_beside(path: Path) -> Path:
    """A new hidden name on the same file system."""
    return path.with_name(f".{path.name[:100]}.{uuid.uuid4().hex[:8]}.draft")


def _copy_permissions(replaced: Path, descriptor: int) -> None:
    if not replaced.exists():
        return
    status = replaced.stat()
    with suppress(PermissionError):  # only a member may give a file to a group
        os.fchown(descriptor, -1, status.st_gid)
    os.fchmod(descriptor, stat.S_IMODE(status.st_mode))


def sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def check_writable(places: list[Place | None], inputs: list[Any], comm: Communicator) -> None:
    """Refuse, before the work starts, files that could not be written or would replace an input."""
    check_no_input_is_replaced(places, inputs, comm)
    for place in filter(None, places if comm.rank == 0 else ()):
        if Path(place).exists() and not Path(place).is_file():
            raise GrapeError(f"{place}: cannot be written: it is a folder or a device. Name a file")
        with suppress(_Probed), atomic_file(place):
            raise _Probed


def check_no_input_is_replaced(places: list[Place | None], inputs: list[Any], comm: Communicator) -> None:
    """The first of the `inputs` is the graph. Those that are not paths are ignored."""

    def paths(things: list[Any]) -> set[Path]:
        return {Path(it).resolve() for it in things if isinstance(it, str | os.PathLike) and os.path.exists(it)}

    taken, graph = paths(inputs), paths(inputs[:1])
    for place in filter(None, places if comm.rank == 0 else ()):
        path = Path(place).resolve()
        if path in taken:
            raise GrapeError(f"{place}: this file is already an input or an output of the run. Choose another name")
        if any(other.parent == path for other in taken):
            raise GrapeError(f"{place}: this folder holds an input or an output of the run. Choose another name")
        if path.parent in graph:
            raise GrapeError(f"{place}: in this folder it would become a part of the input. Choose another folder")
        if not path.parent.is_dir():
            raise GrapeError(f"{place}: cannot be written: the folder {path.parent} does not exist. Make it first")
        taken.add(path)


class _Probed(Exception):
    pass


def json_ready(value: Any) -> Any:
    """Plain JSON values. JSON has no infinity or NaN, so those become the strings "inf", "-inf" and "nan"."""
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return json_ready(dataclasses.asdict(value))
    if isinstance(value, dict):
        return {str(json_ready(key)): json_ready(item) for key, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return [json_ready(item) for item in (sorted(value, key=repr) if isinstance(value, set | frozenset) else value)]
    if hasattr(value, "tolist"):
        return json_ready(value.tolist())
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    return value if value is None or isinstance(value, str | int | float) else str(value)


def write_json(place: Place, value: Any) -> None:
    with atomic_file(place) as file:
        file.write(json.dumps(json_ready(value), indent=1).encode() + b"\n")


def write_sealed(path: Path, version: int, content: dict[str, Any]) -> None:
    with atomic_file(path) as file:
        file.write(sealed(version, content))


def read_sealed(path: Path, version: int, kind: str) -> dict[str, Any]:
    try:
        data = path.read_bytes()
    except OSError:
        data = b""
    return unsealed(data, path, version, kind)


def sealed(version: int, content: dict[str, Any]) -> bytes:
    """One line of JSON with a format version and a checksum."""
    return json.dumps({"version": version, "crc32": _seal(content), "content": content}).encode()


def unsealed(data: bytes, path: Path, version: int, kind: str) -> dict[str, Any]:
    try:
        found = json.loads(data)
        if found["version"] > version:
            raise NewerVersion(
                f"{path.parent}: this {kind} has format version {found['version']}, newer than the {version} "
                "that this release reads. Upgrade grape-pie"
            )
        if found["crc32"] == _seal(found["content"]):
            return dict(found["content"])
    except (ValueError, KeyError, TypeError):
        pass
    raise GrapeError(f"{path}: the {kind} is damaged: this file is unreadable or its checksum is wrong")


def _seal(content: dict[str, Any]) -> int:
    return zlib.crc32(json.dumps(content, sort_keys=True).encode())
