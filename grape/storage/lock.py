"""One job at a time in a checkpoint folder.

`flock` turns a second job away. Lustre and Cray DVS may lack it, or honour it only within one host. So a job also
signs the folder before it first writes there, and stops at its next save if another job has signed since.
"""

import fcntl
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from grape.atomic import atomic_file, where_supported
from grape.errors import GrapeError

LOCK, _SIGNATURE = "lock", ".signature"


class FolderLock:
    """For the first rank alone."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._signature = folder, uuid.uuid4().hex.encode()

    @contextmanager
    def held(self) -> Iterator[None]:
        with (self._folder / LOCK).open("a") as file:
            try:
                with where_supported():
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise self._in_use() from None
            yield

    def sign(self) -> None:
        with atomic_file(self._folder / _SIGNATURE) as file:
            file.write(self._signature)

    def is_signed_last(self) -> bool:
        return (self._folder / _SIGNATURE).read_bytes() == self._signature

    def check(self) -> None:
        if not self.is_signed_last():
            raise self._in_use()

    def _in_use(self) -> GrapeError:
        return GrapeError(f"{self._folder}: another job is using this checkpoint folder. Give each its own")
