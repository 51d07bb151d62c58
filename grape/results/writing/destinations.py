"""Refusing, before the work starts, an output that could not be written or that would replace an input."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from grape.address import Address
from grape.atomic import atomic_file, draft_beside
from grape.errors import GrapeError
from grape.mpi.communicator import Communicator
from grape.options import Place
from grape.places import Location, named, path_of


def check_writable(places: list[Place | None], inputs: list[Any], comm: Communicator) -> None:
    check_no_input_is_replaced(places, inputs, comm)
    for place in filter(None, places if comm.rank == 0 else ()):
        path = path_of(place)
        if path.exists() and not path.is_file():
            raise GrapeError(f"{path}: cannot be written: it is a folder or a device. Name a file")
        if isinstance(path, Address):
            probe(path)
        else:
            with suppress(_Probed), atomic_file(place):
                raise _Probed


def probe(address: Address) -> None:
    """Write and remove an empty file beside it, which is the only way to learn whether that is allowed."""
    draft = draft_beside(address)
    try:
        with atomic_file(draft):
            pass
    except GrapeError as error:
        raise GrapeError(str(error).replace(draft, address, 1)) from None
    with suppress(GrapeError):  # a key may be allowed to write, and not to remove
        draft.unlink()


def check_no_input_is_replaced(places: list[Place | None], inputs: list[Any], comm: Communicator) -> None:
    """The first of the `inputs` is the graph. Those that are not paths are ignored."""

    def paths(things: list[Any]) -> set[Location]:
        names = [named(it) for it in things if isinstance(it, str | os.PathLike)]
        return {path_of(name).resolve() for name in names if isinstance(name, Address) or os.path.exists(name)}

    taken, graph = paths(inputs), paths(inputs[:1])
    for place in map(path_of, filter(None, places if comm.rank == 0 else ())):
        path = place.resolve()
        if path in taken:
            raise GrapeError(f"{place}: this file is already an input or an output of the run. Choose another name")
        if any(other.parent == path for other in taken):
            raise GrapeError(f"{place}: this folder holds an input or an output of the run. Choose another name")
        if path.parent in graph:
            raise GrapeError(f"{place}: in this folder it would become a part of the input. Choose another folder")
        if isinstance(path, Path) and not path.parent.is_dir():
            raise GrapeError(f"{place}: cannot be written: the folder {path.parent} does not exist. Make it first")
        taken.add(path)


class _Probed(Exception):
    pass
