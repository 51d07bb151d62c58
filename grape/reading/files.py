"""Files as bytes: folders of parts, compression, blocks of whole lines, and pointing at a line."""

import codecs
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from grape.errors import GrapeError

BLOCK_BYTES = 1 << 20  # small enough to stay in the processor's cache between passes
MAX_LINE_BYTES = 1 << 30
COMPRESSIONS = {".gz": "gzip", ".gzip": "gzip", ".bz2": "bz2", ".zst": "zstd", ".zstd": "zstd"}
_UNREAD = dict.fromkeys((".zip", ".xz", ".7z", ".tar", ".tgz"), "Unpack it first")
_UNREAD |= dict.fromkeys((".xlsx", ".xls", ".ods", ".json", ".gexf"), "Save it as CSV")
_LINE_END = re.compile(rb"\r\n|\n|\r")


def is_compressed(path: Path) -> bool:
    return path.suffix.lower() in COMPRESSIONS


def uncompressed_name(path: Path) -> Path:
    return path.with_suffix("") if is_compressed(path) else path


def parts_of(path: Path) -> list[Path]:
    """The file itself, or a folder's files without the markers and checksums that Spark adds."""
    if not path.exists():
        raise GrapeError(f"{path}: no such file or folder. Check the path, which every rank must see")
    if not path.is_dir():
        if not path.is_file():
            raise GrapeError(f"{path}: not a regular file, so ranks cannot share it. Save it to one first")
        return [path]
    parts = sorted(part for part in path.iterdir() if not part.name.startswith(("_", ".")))
    if not parts:
        raise GrapeError(f"{path}: the folder has no part files")
    kinds = {uncompressed_name(part).suffix.lower().rstrip("0123456789") for part in parts}
    if any(part.is_dir() for part in parts) or len(kinds) > 1:
        raise GrapeError(f"{path}: the folder must hold only part files of one kind. Name one file instead")
    return [part for part in parts if part.stat().st_size] or parts[:1]


@contextmanager
def opened(path: Path) -> Iterator[IO[bytes]]:
    try:
        if is_compressed(path):
            import pyarrow as pa

            stream = pa.input_stream(str(path), compression=COMPRESSIONS[path.suffix.lower()])
        else:
            stream = path.open("rb")
        with stream:
            yield stream
    except OSError as error:
        raise GrapeError(f"{path}: cannot be read: {error.strerror or error}") from None


def blocks(path: Path, begin: int = 0, end: int | None = None) -> Iterator[tuple[int, bytes]]:
    """The bytes from one line's start to another's, as (offset, whole lines)."""
    with opened(path) as file:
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
        if last := b"".join(pending):
            yield offset, last + b"\n"


def line_start(path: Path, offset: int) -> int:
    """The first start of a line at or after `offset`, which is above 0."""
    with opened(path) as file:
        file.seek(offset - 1)
        while read := file.read(4096):
            if found := _LINE_END.search(read + file.read(1) if read.endswith(b"\r") else read):
                return offset - 1 + found.end()
            offset += len(read)
    return offset - 1


def decoded(path: Path, offset: int, block: bytes) -> str:
    """Text is UTF-8, and anything else is refused."""
    try:
        return block.decode()
    except UnicodeDecodeError as error:
        raise fault(path, offset + error.start, "this is not UTF-8 text. Save the file as UTF-8") from None


def head(path: Path) -> tuple[int, bytes]:
    """The first lines of a text file, as (offset, lines), past any byte order mark."""
    if advice := _UNREAD.get(uncompressed_name(path).suffix.lower()):
        raise GrapeError(f"{path}: this kind of file is not read. {advice}")
    _, block = next(blocks(path), (0, b""))
    if b"\0" in block:
        raise GrapeError(f"{path}: this is a binary file, or text that is not UTF-8. Save it as UTF-8 text")
    decoded(path, 0, block)
    skipped = len(codecs.BOM_UTF8) if block.startswith(codecs.BOM_UTF8) else 0
    return skipped, block[skipped:]


def lines_of(offset: int, block: bytes) -> Iterator[tuple[int, int, str]]:
    """Each line of a block as (its offset, the next line's offset, its text)."""
    begin = 0
    for end in _LINE_END.finditer(block):
        yield offset + begin, offset + end.end(), block[begin : end.start()].decode()
        begin = end.end()


def fault(path: Path, offset: int, cause: str) -> GrapeError:
    """An error that numbers and quotes the line at `offset`. Lines are counted only now."""
    number, line = 1, b""
    for start, block in blocks(path):
        before = block[: offset - start]
        number += before.count(b"\n") + before.count(b"\r") - before.count(b"\r\n")
        if offset < start + len(block):
            begin = max(before.rfind(b"\n"), before.rfind(b"\r")) + 1
            line = _LINE_END.split(block[begin : begin + 400])[0]
            break
    text = line.decode(errors="replace").lstrip("\ufeff")
    return GrapeError(f"{path}, line {number} ({text[:80] + '...' * (len(text) > 80)!r}): {cause}")
