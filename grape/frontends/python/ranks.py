"""Where a call from Python is carried out: in this process and its fellow ranks, or in ranks started for it."""

import signal
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

from grape.errors import GrapeError
from grape.memory import release_free_memory, releasing_memory
from grape.mpi.communicator import Communicator
from grape.mpi.launcher import MAX_RANKS, in_mpi_job
from grape.mpi.signals import ended_by_second, refusing_early_exit, reporting_crashes
from grape.mpi.supervisor import StartedRanks
from grape.mpi.world import world
from grape.options import check_count

__all__ = ["Held", "OwnRanks", "Ranks", "StartedRanks", "forget", "ranks_for"]

T = TypeVar("T")
Held = dict[Any, Any]  # what a rank keeps between calls


class OwnRanks:
    """This process, with the others that the user's launcher has started, if any."""

    def __init__(self, comm: Communicator) -> None:
        self._comm, self._held = comm, Held()

    def call(self, task: Callable[..., T], *arguments: Any) -> T:
        """Run `task(comm, held, *arguments)` on every rank."""
        with reporting_crashes(), refusing_early_exit(), ended_by_second(signal.SIGINT), self._comm.together():
            return releasing_memory(task, self._comm, self._held, *arguments)

    def close(self) -> None:
        if self._held:
            self._held.clear()
            release_free_memory()

    def forget(self, keys: list[str]) -> None:
        _forget(self._comm, self._held, keys)


Ranks: TypeAlias = OwnRanks | StartedRanks


def forget(ranks: Ranks, keys: list[str]) -> None:
    """Free what is held under these keys. Under mpirun this waits for no other rank."""
    if isinstance(ranks, OwnRanks):
        ranks.forget(keys)
    elif keys and ranks.are_running:
        ranks.call(_forget, keys)


def _forget(comm: Communicator, held: Held, keys: list[str]) -> None:
    for key in keys:
        held.pop(key, None)
    if keys:
        release_free_memory()


def ranks_for(count: int | None) -> Ranks:
    """The ranks for a call's `ranks=count`."""
    check_count("ranks", count, 1, MAX_RANKS)
    if count is None:
        return OwnRanks(world())
    if not in_mpi_job():
        return StartedRanks(count) if count > 1 else OwnRanks(Communicator())
    if count != world().size:
        raise GrapeError(f"ranks={count} was asked for, but mpirun has started {world().size}. Leave one out")
    return OwnRanks(world())
