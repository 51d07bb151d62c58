"""A checkpoint holds pickles, which run as code when they are loaded. So its folder must be the user's alone."""

import os
import shlex
import stat
from contextlib import suppress
from pathlib import Path

from grape.atomic import where_supported
from grape.errors import GrapeError
from grape.privacy import other_writer

_PRIVATE = 0o700


def make_private(folder: Path) -> None:
    """Make the folder, or close an empty one to others. Refuse it if another user could have written there."""
    folder.mkdir(_PRIVATE, exist_ok=True)
    is_empty = not any(folder.iterdir())
    if is_empty and folder.stat().st_uid == os.geteuid():
        with where_supported():
            folder.chmod(_PRIVATE)
    status = folder.stat()
    if reason := other_writer(folder, status):
        if is_empty:
            raise GrapeError(
                f"{folder}: {reason}, so it cannot hold checkpoints. Name a new folder that can be private"
            )
        raise _untrusted(folder, folder, reason)
    # What the run itself makes follows the umask, which does no harm where no one else can enter.
    harmless = 0 if status.st_mode & (stat.S_IXGRP | stat.S_IXOTH) else 0o777 & ~_umask()
    for path in folder.rglob("*"):
        with suppress(FileNotFoundError):  # a job at work there has removed it, and the lock will say so
            if reason := "it is a link" if path.is_symlink() else other_writer(path, path.stat(), harmless):
                raise _untrusted(folder, path, reason)


def _untrusted(folder: Path, path: Path, reason: str) -> GrapeError:
    given, copy = shlex.quote(str(folder)), shlex.quote(f"{folder}-mine")
    return GrapeError(
        f"{path}: {reason}, and resuming a checkpoint runs code from it. If you trust all who could write there, "
        f"take it over with `cp -RL {given} {copy} && chmod -R go= {copy}`, and pass --checkpoint {copy}"
    )


def _umask() -> int:
    mask = os.umask(0o077)  # it can only be read by setting it
    os.umask(mask)
    return mask
