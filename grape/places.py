"""From what a user names as a file to a local path, or to an address on one of Arrow's file systems."""

import os
import re
from pathlib import Path
from typing import Any, TypeAlias
from urllib.parse import quote, unquote

from grape.address import Address, Origin
from grape.errors import GrapeError

Location: TypeAlias = Path | Address

UNFINISHED = "UNFINISHED"  # a file in a folder of parts at an address, for as long as some parts are missing
_SCHEMES = ("s3", "gs", "abfs", "abfss", "hdfs", "viewfs")
_ALIASES = {"s3a": "s3", "gcs": "gs"}
_BUCKET_SCHEMES = ("s3", "gs")  # the others have a port, and a user's name that says where the data is
_SCHEME = re.compile(r"([a-z][a-z0-9]+)://(.*)", re.IGNORECASE | re.DOTALL)
_LOGIN = re.compile(r"([^/:@?]*)(?::(.*?))?@(?![^/?]*@)", re.DOTALL)  # people paste a secret with its / or @
_HOST_AND_PORT = re.compile(r"[^/:@]*:\d+/")


def named(value: Any) -> Any:
    """An address as an `Address`, file:// as a plain path, and any other value as it is.

    A request's names of files go through this, so that no message, note or stored name can show a secret.
    """
    typed = _SCHEME.match(value) if isinstance(value, str) and not isinstance(value, Address) else None
    if typed is None:
        return value
    scheme, rest = _ALIASES.get(typed[1].lower(), typed[1].lower()), typed[2]
    if scheme == "file" and rest.startswith(("/", "localhost/")):
        return unquote(rest.removeprefix("localhost"))
    if scheme not in _SCHEMES:
        return value
    user = secret = ""
    if (login := _LOGIN.match(rest)) and (scheme in _BUCKET_SCHEMES or not _HOST_AND_PORT.match(rest)):
        user, secret, rest = login[1], login[2] or "", rest[login.end() :]
    rest, _, query = rest.partition("?")
    host, _, key = rest.partition("/")
    shown = f"{user}@{host}" if user and scheme not in _BUCKET_SCHEMES else host
    user, secret = (quote(unquote(part), safe="") for part in (user, secret))
    return Address.of(Origin(scheme, shown, user, secret, host, query), key.strip("/"))


def without_secrets(message: str) -> str:
    """For a message that may quote what was typed."""
    return re.sub(r"\w+://[^\s'\"]*[@?][^\s'\"]*", lambda address: str(named(address[0])), message)


def path_of(place: str | os.PathLike[str]) -> Location:
    """The file or folder that a user named."""
    name = named(os.fspath(place))
    if isinstance(name, Address):
        return name
    if typed := _SCHEME.match(name):
        known = ", ".join(f"{scheme}://" for scheme in (*_SCHEMES, "file"))
        raise GrapeError(f"an address that starts with {typed[1]}:// cannot be used. Give a path, or one of {known}/")
    return Path(name)


def local_path(place: str | os.PathLike[str], what: str) -> Path:
    """As `path_of`, for what needs locks, renaming or appending."""
    path = path_of(place)
    if isinstance(path, Address):
        raise GrapeError(f"{path}: {what} cannot be at an address. Give a path on a file system that all ranks see")
    return path
