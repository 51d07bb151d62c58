"""The files that hold machine code. An entry is a SHA-256 checksum followed by its content.

The folder is only ever a saving: where it cannot be read or written, each process compiles for itself.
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

from grape.compiling.fingerprint import file_digest, fingerprint

_CHECKSUM_BYTES = 32
_CODE_GENERATORS = ("heaps.py", "internals.py", "intrinsics.py", "native.py")
_FORMAT = 2
# Numba's settings that leave machine code as it is. Any other is part of the folder's name.
_RUN_TIME_SETTINGS = ("NUMBA_NUM_THREADS", "NUMBA_THREADING_LAYER", "NUMBA_CACHE_", "NUMBA_COLOR_SCHEME")


@functools.cache
def cache_folder() -> Path:
    """The folder for this processor and these library versions, so hosts may share a home."""
    home = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "grape")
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
    return Path(os.environ.get("GRAPE_CACHE_DIR") or home, fingerprint((versions, processor, settings, generators)))


def read(path: Path) -> bytes | None:
    """An entry's content, or None if it is absent or damaged."""
    try:
        data = path.read_bytes()
    except OSError:
        return None
    content = data[_CHECKSUM_BYTES:]
    return content if data[:_CHECKSUM_BYTES] == _checksum(path, content) else None


def write(path: Path, content: bytes) -> None:
    draft = path.with_suffix(f".{os.uname().nodename}-{os.getpid()}")
    with suppress(OSError):
        draft.write_bytes(_checksum(path, content) + content)
        draft.replace(path)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """One process makes an entry while the others that need it sleep."""
    with ExitStack() as stack:
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            fcntl.flock(stack.enter_context(path.with_suffix(".lock").open("w")), fcntl.LOCK_EX)
        yield


def _checksum(path: Path, content: bytes) -> bytes:
    """It covers the name too, so an entry that was copied over another is damaged."""
    return hashlib.sha256(f"{path.parent.name}/{path.name}".encode() + content).digest()
