"""Files that appear complete or not at all, even if the process is killed while writing."""

import os
import stat
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from grape.errors import GrapeError
from grape.options import Place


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
