"""Files as bytes: folders of parts, compression, blocks of whole lines, and pointing at a line."""

import codecs
import math
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import IO, NamedTuple

from grape.address import Address
from grape.errors import GrapeError
from grape.places import UNFINISHED, Location

BLOCK_BYTES = 1 << 20  # small enough to stay in the processor's cache between passes
MAX_LINE_BYTES = 1 << 30
COMPRESSIONS = {".gz": "gzip", ".gzip": "gzip", ".bz2": "bz2", ".zst": "zstd", ".zstd": "zstd"}
DELTA_LOG = "_delta_log"
_TABLE_LOGS = {DELTA_LOG: "Delta", ".hoodie": "Hudi"}
_QUOTED_CHARACTERS = 80  # of a line, in a message
_LINE_END = re.compile(rb"\r\n|\n|\r")


class Line(NamedTuple):
    offset: int
    end: int  # the offset of the next line
    text: str


def is_compressed(path: Location) -> bool:
    return path.suffix.lower() in COMPRESSIONS


def uncompressed_name(path: Location) -> Location:
    return path.with_suffix("") if is_compressed(path) else path


def is_delta_table(path: Location) -> bool:
    return path.is_dir() and (path / DELTA_LOG).is_dir()


def parts_of(path: Location) -> list[Location]:
    """The file itself, or a folder's files without the markers and checksums that Spark adds."""
    if not path.exists():
        raise GrapeError(f"{path}: no such file or folder. Check the path, which every rank must see")
    if not path.is_dir():
        if not path.is_file():
            raise GrapeError(f"{path}: not a regular file, so ranks cannot share it. Save it to one first")
        return [path]
    for log, kind in _TABLE_LOGS.items():
        if (path / log).is_dir():
            raise GrapeError(
                f"{path}: this is a {kind} table, whose folder also keeps rows that were removed. "
                "Export the table as Parquet, or load it in Python and pass it to grape.run"
            )
    parts = _files_under(path)
    names = {part.name for part in parts}
    if UNFINISHED in names:
        raise GrapeError(f"{path}: the run that writes this folder has not finished. Wait for it, or run it again")
    if isinstance(path, Address) and "grape-store.json" in names:
        raise GrapeError(f"{path}: a store cannot be at an address. Copy it to a file system that all ranks see")
    if not parts:
        raise GrapeError(f"{path}: the folder has no part files")
    kinds = {uncompressed_name(part).suffix.lower().rstrip("0123456789") for part in parts}
    if any(part.is_dir() for part in parts) or len(kinds) > 1:
        raise GrapeError(f"{path}: the folder must hold only part files of one kind. Name one file instead")
    return [part for part in parts if part.stat().st_size] or parts[:1]


def _files_under(folder: Location) -> list[Location]:
    """A folder's entries, and those of the folders in it that Hive names `column=value`."""
    found: list[Location] = []
    for entry in sorted(list[Location](folder.iterdir()), key=lambda entry: entry.name):
        if "=" in entry.name and entry.is_dir():
            found += _files_under(entry)
        elif not entry.name.startswith(("_", ".")):
            found.append(entry)
    return found


def first_bytes(path: Location, count: int) -> bytes:
    """The start of a file as it is stored, compressed or not."""
    with _read_faults(path), stored(path) as file:
        return file.read(count)


def content(path: Location) -> bytes:
    """All of a file, for the formats that cannot be read in pieces."""
    with opened(path) as file:
        return file.read()


def text(path: Location) -> str:
    """All of a text file, without its byte order mark."""
    return decoded(path, 0, content(path)).removeprefix("\ufeff")


def stored(path: Location, ahead_to: float = 0) -> IO[bytes]:
    """The file's bytes as they are stored. A download may fetch them before they are read, up to that offset."""
    return path.reader(ahead_to) if isinstance(path, Address) else path.open("rb")


def for_arrow(path: Location, ahead_to: float = 0) -> AbstractContextManager[str | IO[bytes]]:
    """The same, as Arrow takes it. It reads a local file faster by itself."""
    return stored(path, ahead_to) if isinstance(path, Address) else nullcontext(str(path))


@contextmanager
def opened(path: Location, end: int | None = None) -> Iterator[IO[bytes]]:
    """The file's bytes, decompressed if its name says so. Nothing from `end` on is going to be read."""
    with _read_faults(path):
        if is_compressed(path):
            import pyarrow as pa

            compression = COMPRESSIONS[path.suffix.lower()]
            with for_arrow(path, math.inf) as packed, pa.input_stream(packed, compression) as stream:
                yield stream
        else:
            with stored(path, end or math.inf) as stream:
                yield stream


@contextmanager
def _read_faults(path: Location) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise GrapeError(f"{path}: cannot be read: {error.strerror or error}") from None


def blocks(path: Location, begin: int = 0, end: int | None = None) -> Iterator[tuple[int, bytes]]:
    """The bytes from one line's start to another's, as (offset, whole lines)."""
    with opened(path, end) as file:
        if is_compressed(path):
            file.read(begin)
        else:
            file.seek(begin)
        offset, pending = begin, list[bytes]()
        while read := file.read(BLOCK_BYTES if end is None else min(BLOCK_BYTES, end - begin)):
            begin += len(read)
            cut = read.rfind(b"\n") + 1 or read.rfind(b"\r", 0, -1) + 1
            if cut:
                block = b"".join((*pending, memoryview(read)[:cut]))
                yield offset, block
                offset, pending = offset + len(block), []
            elif begin - offset > MAX_LINE_BYTES or b"\0" in read:
                raise GrapeError(f"{path}: not lines of text, or a line of over {MAX_LINE_BYTES >> 30} GiB")
            pending.append(read[cut:])
        last = b"".join(pending)
        if last:
            yield offset, last + b"\n"


def line_start(path: Location, offset: int) -> int:
    """The first start of a line at or after `offset`, which is above 0."""
    with opened(path) as file:
        file.seek(offset - 1)
        while read := file.read(4096):
            if found := _LINE_END.search(read + file.read(1) if read.endswith(b"\r") else read):
                return offset - 1 + found.end()
            offset += len(read)
    return offset - 1


def decoded(path: Location, offset: int, block: bytes) -> str:
    """Text is UTF-8, and anything else is refused."""
    try:
        return block.decode()
    except UnicodeDecodeError as error:
        raise fault(path, offset + error.start, "this is not UTF-8 text. Save the file as UTF-8") from None


def head(path: Location) -> tuple[int, bytes]:
    """The first lines of a text file, as (offset, lines), past any byte order mark."""
    block = next((lines for offset, lines in blocks(path)), b"")
    if b"\0" in block:
        raise GrapeError(f"{path}: this is a binary file, or text that is not UTF-8. Save it as UTF-8 text")
    decoded(path, 0, block)
    skipped = len(codecs.BOM_UTF8) if block.startswith(codecs.BOM_UTF8) else 0
    return skipped, block[skipped:]


def lines_of(offset: int, block: bytes) -> Iterator[Line]:
    """The lines of a block that starts at `offset`."""
    begin = 0
    for end in _LINE_END.finditer(block):
        yield Line(offset + begin, offset + end.end(), block[begin : end.start()].decode())
        begin = end.end()


def fault(path: Location, offset: int, cause: str) -> GrapeError:
    """An error that numbers and quotes the line at `offset`. Lines are counted only now."""
    if not path.is_file():  # a pipe cannot be read again
        return GrapeError(f"{path}: {cause}")
    number, line = 1, b""
    for start, block in blocks(path):
        before = block[: offset - start]
        number += before.count(b"\n") + before.count(b"\r") - before.count(b"\r\n")
        if offset < start + len(block):
            begin = max(before.rfind(b"\n"), before.rfind(b"\r")) + 1
            line = _LINE_END.split(block[begin : begin + 400])[0]
            break
    return line_fault(path, number, line.decode(errors="replace").lstrip("\ufeff"), cause)


def line_fault(path: Location, number: int, line: str, cause: str) -> GrapeError:
    """An error that quotes the line of this number, counting from 1."""
    if len(line) > _QUOTED_CHARACTERS:
        line = line[:_QUOTED_CHARACTERS] + "..."
    return GrapeError(f"{path}, line {number} ({line!r}): {cause}")
