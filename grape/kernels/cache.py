"""The files that hold machine code. An entry is a SHA-256 checksum followed by its content.

Entries are looked for among those that were built with the package, and then in the user's cache, where new ones go.
Both are only ever a saving: where they cannot be read or written, each process compiles for itself. An entry's `name`
is its path within either.
"""

import fcntl
import functools
import hashlib
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import llvmlite.binding
import numba
import numpy as np

from grape.atomic import atomic_file, where_supported
from grape.errors import GrapeError
from grape.kernels.fingerprint import file_digest, fingerprint
from grape.privacy import other_writer

PREBUILT = Path(__file__).with_name("prebuilt")
_CHECKSUM_BYTES = 32
_CODE_GENERATORS = ("dispatcher.py", "heaps.py", "internals.py", "intrinsics.py", "lowering.py", "native.py")
_FORMAT = 3
# Numba's settings that leave machine code as it is. Any other is part of the folder's name.
_RUN_TIME_SETTINGS = ("NUMBA_NUM_THREADS", "NUMBA_THREADING_LAYER", "NUMBA_CACHE_", "NUMBA_COLOR_SCHEME")
_recordings: list[dict[Path, bytes]] = []


@functools.cache
def user_folder() -> Path:
    home = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "grape")
    return Path(os.environ.get("GRAPE_CACHE_DIR") or home)


@functools.cache
def platform() -> Path:
    """How the names of entries begin for this processor and these library versions. No other entry is ever loaded."""
    processor = (
        llvmlite.binding.get_process_triple(),
        llvmlite.binding.get_host_cpu_name(),
        llvmlite.binding.get_host_cpu_features().flatten(),
    )
    settings = tuple(
        (name, value)
        for name, value in sorted(os.environ.items())
        if name.startswith("NUMBA_") and not name.startswith(_RUN_TIME_SETTINGS)
    )
    versions = (_FORMAT, sys.version, numba.__version__, llvmlite.__version__, np.__version__)
    generators = tuple(file_digest(str(Path(__file__).with_name(name))) for name in _CODE_GENERATORS)
    return Path(fingerprint((versions, processor, settings, generators)))


def names(folder: Path, pattern: str) -> set[Path]:
    """Those of the entries in a folder that match a glob pattern."""
    found = set()
    for root in (PREBUILT, user_folder()):
        with suppress(OSError):
            found |= {folder / path.name for path in (root / folder).glob(pattern)}
    return found


def read(name: Path) -> bytes | None:
    """An entry's content, or None if it is absent or damaged, or if another user could have put it in the cache."""
    for root in (PREBUILT, user_folder()):
        try:
            with (root / name).open("rb") as file:
                if root != PREBUILT and other_writer(root / name, os.fstat(file.fileno())):
                    continue
                data = file.read()
        except OSError:
            continue
        content = data[_CHECKSUM_BYTES:]
        if data[:_CHECKSUM_BYTES] == _checksum(name, content):
            _record(name, data)
            return content
    return None


def write(name: Path, content: bytes) -> None:
    path, data = user_folder() / name, _checksum(name, content) + content
    _record(name, data)
    with suppress(GrapeError), atomic_file(path) as file:
        with where_supported():
            os.fchmod(file.fileno(), os.fstat(file.fileno()).st_mode & 0o644)
        file.write(data)


@contextmanager
def locked(name: Path) -> Iterator[None]:
    """One process makes an entry while the others that need it sleep."""
    path = user_folder() / name
    with ExitStack() as stack:
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            fcntl.flock(stack.enter_context(path.with_suffix(".lock").open("w")), fcntl.LOCK_EX)
        yield


@contextmanager
def recording() -> Iterator[dict[Path, bytes]]:
    """Collects by name the entries that are read or written within the block."""
    _recordings.append({})
    try:
        yield _recordings[-1]
    finally:
        _recordings.pop()


def _record(name: Path, data: bytes) -> None:
    for entries in _recordings:
        entries[name] = data


def _checksum(name: Path, content: bytes) -> bytes:
    """It covers the name too, so an entry that was copied over another, or from another platform, is damaged."""
    return hashlib.sha256(bytes(name) + content).digest()
