"""`--ranks` and `--restarts`: starting the same command under mpirun, and again when a rank is killed."""

import argparse
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from grape.errors import GrapeError
from grape.options import check_count
from grape.transport.launcher import MAX_RANKS, launch, mpirun

_LAUNCHED = "GRAPE_LAUNCHED"  # names a file that the job makes if it ends with an error of its own


def record_refusal() -> None:
    if _LAUNCHED in os.environ:
        Path(os.environ[_LAUNCHED]).touch()


def relaunch(words: list[str], arguments: argparse.Namespace) -> int | None:
    """The exit status of the job, or None if this process is to do the work itself."""
    ranks, restarts = getattr(arguments, "ranks", None), getattr(arguments, "restarts", 0)
    check_count("ranks", ranks, 1, MAX_RANKS)
    check_count("restarts", restarts, 0)
    if _LAUNCHED in os.environ:
        return None
    if launch().size > 1:
        if restarts or ranks not in (None, launch().size):
            raise GrapeError("--ranks and --restarts start the ranks themselves. Leave out mpirun, or these flags")
        return None
    if restarts and not hasattr(arguments, "checkpoint"):
        raise GrapeError("--restarts resumes from checkpoints, so it needs --checkpoint DIR")
    if (ranks or 1) == 1 and not restarts:
        return None
    command = [*(mpirun(ranks) if ranks and ranks > 1 else ()), sys.executable, "-m", "grape", *words]
    with tempfile.TemporaryDirectory(prefix="grape-") as folder:
        refusal = Path(folder, "refused")
        for attempt in range(restarts + 1):
            status, stopped = _supervised(command + ["--resume"] * (attempt > 0), refusal)
            if status == 0 or stopped or refusal.exists() or attempt == restarts:
                break
            print(f"grape: a rank was killed. Restart {attempt + 1} of {restarts}", file=sys.stderr, flush=True)
    return status


def _supervised(command: list[str], refusal: Path) -> tuple[int, bool]:
    """Run the job, passing on the signals that ask it to stop. Gives its status, and whether one came."""
    received = []
    job = subprocess.Popen(command, env=os.environ | {_LAUNCHED: str(refusal)}, stdin=subprocess.DEVNULL)

    def pass_on(number: int, frame: Any) -> None:
        received.append(number)
        job.send_signal(number)

    before = {number: signal.signal(number, pass_on) for number in (signal.SIGINT, signal.SIGTERM)}
    status = job.wait()
    for number, handler in before.items():
        signal.signal(number, handler)
    if received and (status or received[0] == signal.SIGINT):
        return 128 + received[0], True
    return status if status >= 0 else 128 - status, bool(received)
