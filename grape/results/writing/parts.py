"""A folder with a file from each rank, which appears complete or not at all."""

import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from grape.address import Address
from grape.atomic import atomic_file, copy_permissions, draft_beside, sync_folder
from grape.errors import GrapeError
from grape.mpi.communicator import Communicator
from grape.options import Place
from grape.places import UNFINISHED, Location, path_of
from grape.results.writing.destinations import probe

_PART = re.compile(r"part-\d{5,}\.\w+")


def check_parts_folder(place: Place, comm: Communicator) -> None:
    """Refuse, before the work starts, a folder that not every rank could write, or that holds a user's own files."""
    folder = path_of(place)
    if isinstance(folder, Address):
        if comm.rank == 0:
            _check_unused(folder)
        probe(folder)
    else:
        with _shared_draft(folder, comm):
            pass


@contextmanager
def part_of_folder(place: Place, suffix: str, comm: Communicator) -> Iterator[Location]:
    """Gives the name of this rank's file. Once all ranks have written theirs, the folder is complete."""
    folder, name = path_of(place), f"part-{comm.rank:05}{suffix}"
    if isinstance(folder, Address):
        with _marked_unfinished(folder, comm):
            yield folder / name
        return
    with _shared_draft(folder, comm) as draft:
        yield draft / name
        comm.barrier()
        if comm.rank == 0:
            _check_replaceable(folder)
            _replace(folder.resolve(), draft)


@contextmanager
def _marked_unfinished(folder: Address, comm: Communicator) -> Iterator[None]:
    """An object store cannot rename a folder. So it has a file that says so, until it has all its parts."""
    marker = folder / UNFINISHED
    if comm.rank == 0:
        _check_unused(folder)
        with atomic_file(marker) as file:
            file.write(b"Some parts are missing from this folder.\n")
        _remove_parts(folder)
    comm.barrier()
    try:
        with comm.together():
            yield
            comm.barrier()
    except Exception:
        if comm.rank == 0:
            with suppress(GrapeError):
                _remove_parts(folder)
                folder.rmdir()
        raise
    if comm.rank == 0:
        marker.unlink()


def _check_unused(folder: Address) -> None:
    """A complete folder is never replaced there, since a failure would leave neither the old one nor the new."""
    if not folder.exists():
        return
    names = {entry.name for entry in folder.iterdir()} if folder.is_dir() else {folder.name}
    if names and (UNFINISHED not in names or not all(map(_PART.fullmatch, names - {UNFINISHED}))):
        raise GrapeError(f"{folder}: it exists, and --parts cannot replace it there. Remove it, or choose another name")


def _remove_parts(folder: Address) -> None:
    for entry in folder.iterdir():
        if _PART.fullmatch(entry.name):
            entry.unlink()


@contextmanager
def _shared_draft(place: Path, comm: Communicator) -> Iterator[Path]:
    """A hidden folder that all ranks see. It is removed at the end, unless it has been renamed."""
    draft: Path = comm.bcast(draft_beside(place.resolve()))
    try:
        with comm.together():
            if comm.rank == 0:
                _check_replaceable(place)
                draft.mkdir()
            comm.barrier()
            if comm.any(not draft.is_dir()):
                raise GrapeError(f"{place}: --parts needs a file system that all ranks share. Choose another folder")
            yield draft
    except OSError as error:
        raise GrapeError(f"{place}: cannot be written: {error.strerror or error}") from None
    finally:
        if comm.rank == 0:
            shutil.rmtree(draft, ignore_errors=True)


def _check_replaceable(path: Path) -> None:
    if not path.exists():
        return
    if not path.is_dir() or not all(entry.is_file() and _PART.fullmatch(entry.name) for entry in path.iterdir()):
        raise GrapeError(
            f"{path}: it exists, and is not a folder that --parts wrote. Remove it, or choose another name"
        )


def _replace(path: Path, draft: Path) -> None:
    """A folder cannot be renamed over one that holds files, so the old one steps aside first."""
    old = draft.with_suffix(".old")
    if path.exists():
        copy_permissions(path, draft)
        path.rename(old)
    draft.rename(path)
    sync_folder(path.parent)
    shutil.rmtree(old, ignore_errors=True)
