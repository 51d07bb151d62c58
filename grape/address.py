"""A file or folder in an object store or on HDFS, with as much of `pathlib.Path` as reading and writing need."""

import functools
import io
import os
import re
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import PurePosixPath
from typing import IO, Any, NamedTuple
from urllib.parse import unquote

from grape.errors import GrapeError

MOST_READ_AHEAD = 16 << 20
UPLOAD_BYTES = 64 << 20  # at most so much is on its way at a time
_SETTINGS = ("AWS_", "AZURE_", "GOOGLE_", "HADOOP_")  # how their variables start
_NO_BUCKET = "there is no such bucket. Check its name, and the endpoint"
_CAUSES = {  # by the words of the SDKs under Arrow and deltalake
    "NO_SUCH_BUCKET|ContainerNotFound": _NO_BUCKET,
    "ACCESS_DENIED|INVALID_ACCESS_KEY|SIGNATURE_DOES_NOT|PERMISSION_DENIED|UNAUTHENTICATED|Forbidden": (
        "access is denied. Check the credentials, and what they allow"
    ),
    "NETWORK_CONNECTION|HTTP error": "the connection failed or broke. Check the endpoint and the network",
}


class Origin(NamedTuple):
    """A bucket, container or name node, and how to reach it. `user`, `secret` and `query` are percent-encoded."""

    scheme: str
    shown: str  # what stands for the user and the host in messages
    user: str
    secret: str
    host: str
    query: str

    def __repr__(self) -> str:
        return f"{self.scheme}://{self.shown}"

    def without_secrets(self, message: str) -> str:
        """A library's message on one line. It may quote the address, or a signed request."""
        message = re.sub(r"\?[^\s'\"]+", "", " ".join(message.split()))
        for secret in filter(None, (self.secret, unquote(self.secret), self.query)):
            message = message.replace(secret, "...")
        return message


class Status(NamedTuple):
    kind: str  # as Arrow names it: File, Directory or NotFound
    st_size: int
    st_mtime: float


class Address(str):
    """As text it is the address without its secrets and settings. Any failure is a GrapeError of one line."""

    origin: Origin
    key: PurePosixPath
    _listed: Status | None = None  # what a listing said of it, which spares a request for each part of a folder

    @classmethod
    def of(cls, origin: Origin, key: str | PurePosixPath) -> "Address":
        address = cls("/".join([repr(origin), *PurePosixPath(key).parts]))
        address.origin, address.key = origin, PurePosixPath(key)
        return address

    @property
    def name(self) -> str:
        return self.key.name

    @property
    def stem(self) -> str:
        return self.key.stem

    @property
    def suffix(self) -> str:
        return self.key.suffix

    @property
    def parent(self) -> "Address":
        return Address.of(self.origin, self.key.parent)

    def __truediv__(self, name: str) -> "Address":
        return Address.of(self.origin, self.key / name)

    def with_name(self, name: str) -> "Address":
        return self.parent / name

    def with_suffix(self, suffix: str) -> "Address":
        return self.with_name(self.stem + suffix)

    def relative_to(self, folder: str | os.PathLike[str]) -> PurePosixPath:
        return PurePosixPath(self).relative_to(folder)

    def resolve(self) -> "Address":
        return self

    def stat(self) -> Status:
        if self._listed:
            return self._listed
        with self._reached("reached") as (system, path):
            return _status(system.get_file_info(path))

    def exists(self) -> bool:
        """A bucket that is missing is an error, since no file could be made in it either."""
        if self.stat().kind != "NotFound":
            return True
        system, root = _file_system(self.origin)
        with suppress(OSError):  # a key may be allowed only some of the bucket
            if _status(system.get_file_info(root)).kind == "NotFound":
                raise GrapeError(f"{self}: {_NO_BUCKET}")
        return False

    def is_dir(self) -> bool:
        return self.stat().kind == "Directory"

    def is_file(self) -> bool:
        return self.stat().kind == "File"

    def iterdir(self) -> Iterator["Address"]:
        from pyarrow.fs import FileSelector

        with self._reached("read") as (system, path):
            listing = system.get_file_info(FileSelector(path))
        for info in listing:
            entry = self / info.base_name
            entry._listed = _status(info)
            yield entry

    def unlink(self) -> None:
        with self._reached("removed") as (system, path):
            system.delete_file(path)

    def rmdir(self) -> None:
        """With all that is in it."""
        with self._reached("removed") as (system, path):
            system.delete_dir(path)

    def reader(self, ahead_to: float) -> Any:
        """A binary file, which fetches more than it is asked for only below this offset."""
        with self._reached("read") as (system, path):
            return _Download(self, system.open_input_file(path), ahead_to)

    @contextmanager
    def writer(self) -> Iterator[IO[bytes]]:
        """A temporary file that is uploaded once it is complete, since Arrow cannot call an upload off."""
        from concurrent.futures import ThreadPoolExecutor

        try:
            with tempfile.TemporaryFile() as file:
                yield file
                file.flush()
                with ThreadPoolExecutor(1) as pool:  # Ctrl-C would close the upload, which publishes what is there
                    pool.submit(self._upload, os.dup(file.fileno())).result()
        except OSError as error:
            cause = f"{error.strerror or error}. It goes through {tempfile.gettempdir()}, or the folder in TMPDIR"
            raise GrapeError(f"{self}: cannot be written: {cause}") from None

    def _upload(self, descriptor: int) -> None:
        """S3 and Google show an object once it is complete. The others show it as it grows, so it has a draft."""
        with open(descriptor, "rb") as file, self._reached("written") as (system, path):
            file.seek(0)
            is_direct = self.origin.scheme in ("s3", "gs")
            draft = path if is_direct else str(PurePosixPath(path).with_name(f".{uuid.uuid4().hex}.draft"))
            try:
                with system.open_output_stream(draft, compression=None) as stream:
                    while data := file.read(UPLOAD_BYTES):
                        stream.write(data)
                        stream.flush()
                if not is_direct:  # Azure's plain blobs cannot be moved
                    (system.copy_file if self.origin.scheme.startswith("abfs") else system.move)(draft, path)
            finally:
                if not is_direct:
                    with suppress(OSError):
                        system.delete_file(draft)

    @contextmanager
    def _reached(self, doing: str) -> Iterator[tuple[Any, str]]:
        """The file system, and the path in it."""
        try:
            system, root = _file_system(self.origin)
            yield system, str(PurePosixPath(root, self.key))
        except (OSError, ValueError, NotImplementedError) as error:
            raise GrapeError(f"{self}: cannot be {doing}: {self.cause_of(str(error))}") from None

    def cause_of(self, message: str) -> str:
        known = (cause for words, cause in _CAUSES.items() if re.search(words, message))
        return next(known, None) or self.origin.without_secrets(message)


def _file_system(origin: Origin) -> tuple[Any, str]:
    """Arrow's file system with the usual credentials and settings, and the origin's path in it."""
    return _connected(origin, frozenset(item for item in os.environ.items() if item[0].startswith(_SETTINGS)))


@functools.cache
def _connected(origin: Origin, settings: frozenset[tuple[str, str]]) -> tuple[Any, str]:
    """Arrow reads the settings itself. They are here so that a program may change them between runs."""
    from pyarrow.fs import FileSystem

    login = origin.user + (origin.secret and f":{origin.secret}")
    query = origin.query and f"?{origin.query}"
    return FileSystem.from_uri(f"{origin.scheme}://{login and login + '@'}{origin.host}/{query}")


def _status(info: Any) -> Status:
    return Status(info.type.name, info.size or 0, (info.mtime_ns or 0) / 1e9)


class _Download(io.RawIOBase):
    """Each request waits for a round trip, so requests grow for as long as the file is read in order."""

    def __init__(self, address: Address, file: Any, ahead_to: float) -> None:
        self._address, self._file, self._ahead_to = address, file, ahead_to
        self._position = self._read_in_order = 0
        self._fetched = memoryview(b"")  # from the position on

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        position: int = offset + (0, self._position, self._file.size())[whence]
        if position != self._position:
            self._position, self._read_in_order, self._fetched = position, 0, memoryview(b"")
        return position

    def readall(self) -> bytes:
        return self.read(max(self._file.size() - self._position, 0)) or b""

    def readinto(self, buffer: Any) -> int:
        count = max(min(len(buffer), self._file.size() - self._position), 0)
        if count > len(self._fetched):
            wanted = max(count, int(min(self._read_in_order, MOST_READ_AHEAD, self._ahead_to - self._position)))
            with self._address._reached("read"):
                more = self._file.read_at(wanted - len(self._fetched), self._position + len(self._fetched))
            self._fetched = memoryview(b"".join((self._fetched, more)))
        buffer[:count], self._fetched = self._fetched[:count], self._fetched[count:]
        self._position += count
        self._read_in_order += count
        return count
