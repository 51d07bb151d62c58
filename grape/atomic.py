"""Files that appear complete or not at all, even if the process is killed while writing."""

import errno
import os
import stat
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import IO, TypeVar

from grape.address import Address
from grape.errors import GrapeError
from grape.options import Place
from grape.places import path_of

AnyLocation = TypeVar("AnyLocation", Path, Address)

# How cluster file systems and containers say that they lack an operation. Cray DVS gives 524, ENOTSUPP.
_UNSUPPORTED = {errno.EINVAL, errno.ENOLCK, errno.ENOSYS, errno.ENOTSUP, errno.EOPNOTSUPP, errno.EPERM, 524}


def atomic_file(place: Place) -> AbstractContextManager[IO[bytes]]:
    path = path_of(place)
    return path.writer() if isinstance(path, Address) else _local_file(path)


@contextmanager
def _local_file(place: Path) -> Iterator[IO[bytes]]:
    """The data has no name until it is complete. Where the file system cannot do that, it has a hidden one.

    A file that is replaced passes on its permissions.
    """
    path = place.resolve()
    draft = draft_beside(path)
    with writing_to(place):
        try:
            descriptor, named = os.open(path.parent, os.O_TMPFILE | os.O_WRONLY, 0o666), False
        except (AttributeError, OSError):
            descriptor, named = os.open(draft, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o666), True
        try:
            with open(descriptor, "wb") as file:
                copy_permissions(path, descriptor)
                yield file
                sync_file(file)
                if not named:
                    os.link(f"/proc/self/fd/{descriptor}", draft, src_dir_fd=descriptor, follow_symlinks=True)
            draft.replace(path)
            sync_folder(path.parent)
        finally:
            with suppress(OSError):
                draft.unlink()


@contextmanager
def writing_to(place: Path) -> Iterator[None]:
    """What the system refuses within this block is told as this place's fault."""
    try:
        yield
    except OSError as error:
        raise GrapeError(f"{place}: cannot be written: {error.strerror or error}") from None


def draft_beside(path: AnyLocation) -> AnyLocation:
    """A new hidden name on the same file system."""
    return path.with_name(f".{path.name[:100]}.{uuid.uuid4().hex[:8]}.draft")


def copy_permissions(replaced: Path, draft: Path | int) -> None:
    """The mode and the group. Where the group cannot be kept, the draft's own may do no more than everyone."""
    if not replaced.exists():
        return
    status = replaced.stat()
    mode = stat.S_IMODE(status.st_mode)
    with where_supported():  # only a member may give a file to a group, and a container knows only some groups
        os.chown(draft, -1, status.st_gid)
    if os.stat(draft).st_gid != status.st_gid:
        mode &= ~stat.S_IRWXG | (mode & stat.S_IRWXO) << 3
    with where_supported():
        os.chmod(draft, mode)


def sync_file(file: IO[bytes]) -> None:
    file.flush()
    with where_supported():
        os.fsync(file.fileno())


def sync_folder(folder: Path) -> None:
    with suppress(PermissionError), where_supported():  # a folder may take files, and yet not be readable
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextmanager
def where_supported() -> Iterator[None]:
    """Skip what the file system does not offer. A real failure, such as a full disk, is still raised."""
    try:
        yield
    except OSError as error:
        if error.errno not in _UNSUPPORTED:
            raise
