"""Refusing, before the work starts, an output that could not be written or that would replace an input."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from grape.atomic import atomic_file
from grape.errors import GrapeError
from grape.mpi.communicator import Communicator
from grape.options import Place


def check_writable(places: list[Place | None], inputs: list[Any], comm: Communicator) -> None:
    check_no_input_is_replaced(places, inputs, comm)
    for place in filter(None, places if comm.rank == 0 else ()):
        if Path(place).exists() and not Path(place).is_file():
            raise GrapeError(f"{place}: cannot be written: it is a folder or a device. Name a file")
        with suppress(_Probed), atomic_file(place):
            raise _Probed


def check_no_input_is_replaced(places: list[Place | None], inputs: list[Any], comm: Communicator) -> None:
    """The first of the `inputs` is the graph. Those that are not paths are ignored."""

    def paths(things: list[Any]) -> set[Path]:
        return {Path(it).resolve() for it in things if isinstance(it, str | os.PathLike) and os.path.exists(it)}

    taken, graph = paths(inputs), paths(inputs[:1])
    for place in filter(None, places if comm.rank == 0 else ()):
        path = Path(place).resolve()
        if path in taken:
            raise GrapeError(f"{place}: this file is already an input or an output of the run. Choose another name")
        if any(other.parent == path for other in taken):
            raise GrapeError(f"{place}: this folder holds an input or an output of the run. Choose another name")
        if path.parent in graph:
            raise GrapeError(f"{place}: in this folder it would become a part of the input. Choose another folder")
        if not path.parent.is_dir():
            raise GrapeError(f"{place}: cannot be written: the folder {path.parent} does not exist. Make it first")
        taken.add(path)


class _Probed(Exception):
    pass
