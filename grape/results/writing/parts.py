"""A folder with a file from each rank, which appears complete or not at all."""

import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from grape.atomic import copy_permissions, draft_beside, sync_folder
from grape.errors import GrapeError
from grape.mpi.communicator import Communicator
from grape.options import Place

_PART = re.compile(r"part-\d{5,}\.\w+")


def check_parts_folder(place: Place, comm: Communicator) -> None:
    """Refuse, before the work starts, a folder that not every rank could write, or that holds a user's own files."""
    with _shared_draft(place, comm):
        pass


@contextmanager
def part_of_folder(place: Place, suffix: str, comm: Communicator) -> Iterator[Path]:
    """Gives the name of this rank's file. Once all ranks have written theirs, the folder takes its name."""
    with _shared_draft(place, comm) as draft:
        yield draft / f"part-{comm.rank:05}{suffix}"
        comm.barrier()
        if comm.rank == 0:
            _check_replaceable(place)
            _replace(Path(place).resolve(), draft)


@contextmanager
def _shared_draft(place: Place, comm: Communicator) -> Iterator[Path]:
    """A hidden folder that all ranks see. It is removed at the end, unless it has been renamed."""
    draft: Path = comm.bcast(draft_beside(Path(place).resolve()))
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


def _check_replaceable(place: Place) -> None:
    path = Path(place)
    if not path.exists():
        return
    if not path.is_dir() or not all(entry.is_file() and _PART.fullmatch(entry.name) for entry in path.iterdir()):
        raise GrapeError(
            f"{place}: it exists, and is not a folder that --parts wrote. Remove it, or choose another name"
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
