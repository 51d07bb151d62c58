"""The records of stores, checkpoints and journals: JSON with a format version and a checksum."""

import json
import zlib
from pathlib import Path
from typing import Any

from grape.atomic import atomic_file
from grape.errors import GrapeError


class NewerVersion(GrapeError):
    """A file from a later release. It is not damaged, and must not be replaced."""


def write_sealed(path: Path, version: int, content: dict[str, Any]) -> None:
    with atomic_file(path) as file:
        file.write(sealed(version, content))


def read_sealed(path: Path, version: int, kind: str) -> tuple[int, dict[str, Any]]:
    try:
        data = path.read_bytes()
    except OSError:
        data = b""
    return unsealed(data, path, version, kind)


def sealed(version: int, content: dict[str, Any]) -> bytes:
    """One line of JSON with a format version and a checksum."""
    return json.dumps({"version": version, "crc32": _seal(content), "content": content}).encode()


def unsealed(data: bytes, path: Path, version: int, kind: str) -> tuple[int, dict[str, Any]]:
    """The format version that was found, which is `version` at most, and the content."""
    try:
        found = json.loads(data)
        if found["version"] > version:
            raise NewerVersion(
                f"{path.parent}: this {kind} has format version {found['version']}, newer than the {version} "
                "that this release reads. Upgrade grape-pie"
            )
        if found["crc32"] == _seal(found["content"]):
            return found["version"], dict(found["content"])
    except (ValueError, KeyError, TypeError):
        pass
    raise GrapeError(f"{path}: the {kind} is damaged: this file is unreadable or its checksum is wrong")


def file_checksum(path: Path, crc32: int = 0) -> int:
    """It goes on from `crc32`. The file is read and not mapped, so that it takes no memory."""
    with path.open("rb") as file:
        while block := file.read(1 << 16):
            crc32 = zlib.crc32(block, crc32)
    return crc32


def _seal(content: dict[str, Any]) -> int:
    return zlib.crc32(json.dumps(content, sort_keys=True).encode())
