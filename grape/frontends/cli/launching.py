"""`--ranks` and `--restarts`: running a command on ranks started for it, and again when one of them is killed."""

import argparse
import signal
import sys
from collections.abc import Callable

from grape.errors import GrapeError
from grape.mpi.launcher import MAX_RANKS, in_mpi_job
from grape.mpi.supervisor import RankDied, StartedRanks
from grape.options import STANDARD_INPUT, check_count

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


def ranks_to_start(arguments: argparse.Namespace) -> int:
    """How many ranks to start for this command: 0 if this process, with any that mpirun started, does the work."""
    ranks, restarts = getattr(arguments, "ranks", None), getattr(arguments, "restarts", 0)
    check_count("ranks", ranks, 1, MAX_RANKS)
    check_count("restarts", restarts, 0)
    if in_mpi_job():
        from grape.mpi.world import world

        if restarts or ranks not in (None, world().size):
            raise GrapeError("--ranks and --restarts start the ranks themselves. Leave out mpirun, or these flags")
        return 0
    if restarts and arguments.checkpoint is None:
        raise GrapeError("--restarts resumes from checkpoints, so it needs --checkpoint DIR")
    if restarts and arguments.updates == STANDARD_INPUT:
        raise GrapeError("--restarts cannot read standard input again. Run with --resume, and send the batches again")
    if restarts:
        return ranks or 1
    return ranks if ranks and ranks > 1 else 0


def run_supervised(task: Callable[..., None], words: list[str], ranks: int, restarts: int) -> int:
    """Run `task(comm, held, words)` on new ranks, and give the exit status. Errors and crashes are not retried."""
    for restart in range(1, restarts + 1):
        try:
            return _run_once(task, words, ranks)
        except RankDied:
            print(f"grape: a rank was killed. Restart {restart} of {restarts}", file=sys.stderr, flush=True)
            words = [*words, "--resume"]
    return _run_once(task, words, ranks)


def _run_once(task: Callable[..., None], words: list[str], ranks: int) -> int:
    """SIGTERM is passed on, so that the ranks can save a checkpoint. Ctrl-C kills them."""
    received: list[int] = []
    with StartedRanks(ranks, reads_input=any(word.rpartition("=")[2] == STANDARD_INPUT for word in words)) as started:

        def pass_on(number: int, frame: object) -> None:
            received.append(number)
            started.send_signal(signal.SIGTERM if number == signal.SIGTERM else signal.SIGKILL)

        former = {number: signal.signal(number, pass_on) for number in _STOP_SIGNALS}
        try:
            started.call(task, words)
            return 0
        except RankDied:
            if received:
                return 128 + received[0]
            raise
        finally:
            for number, handler in former.items():
                signal.signal(number, handler)
