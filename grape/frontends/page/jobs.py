"""Work on ranks of its own, which the page can follow and cancel, and which knows when its files have changed."""

import json
import os
import signal
import sys
import sysconfig
import threading
import time
import traceback
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from grape.errors import GrapeError
from grape.mpi.communicator import Communicator
from grape.mpi.supervisor import StartedRanks
from grape.results.writing.json_values import json_ready

RESULT_FILE, _EVENTS_FILE, _INPUTS_FILE, _PRINTED_FILE = "result.csv", "events", "inputs", "printed"  # in its folder
_PRINTED_BYTES = 20_000
_CANCEL_SECONDS = 20

Work = Callable[[StartedRanks, Path], Any]  # takes the ranks and the job's folder, and gives the job's summary


def add_event(folder: Path, event: dict[str, Any]) -> None:
    """For a task to call: the browser gets the event at its next poll."""
    _append(folder / _EVENTS_FILE, event)


class Job:
    """Starts the work at once. `labels` are passed on to the browser as they are.

    Its inputs are the files that it is given, and all Python files that it runs but for installed ones.
    """

    def __init__(self, folder: Path, ranks: int, labels: dict[str, Any], inputs: Iterable[Any], work: Work) -> None:
        self.folder, self.labels = folder, labels
        self.state = "running"  # and then done, failed or cancelled
        self.summary: Any = None
        self.error = ""
        self._began, self._was_cancelled = time.monotonic(), False
        self._ended: float | None = None
        self._processes: list[int] = []  # of the ranks, once they have started
        for name in (_EVENTS_FILE, _INPUTS_FILE):
            (folder / name).touch()
        for path in inputs:
            _note_input(folder, path)
        self._printed = (folder / _PRINTED_FILE).open("ab")
        self._ranks = StartedRanks(ranks, self._printed)
        self._thread = threading.Thread(target=self._supervise, args=[work], daemon=True)
        self._thread.start()

    def wait(self, seconds: float) -> None:
        self._thread.join(seconds)

    def cancel(self) -> None:
        """Ranks that are still starting are left to say what they hold, and then end without doing the work."""
        if self.state == "running":
            self._was_cancelled = True
            if not self._processes:
                self.wait(_CANCEL_SECONDS)
            self._ranks.send_signal(signal.SIGKILL)
            self.wait(_CANCEL_SECONDS)

    def overview(self) -> dict[str, Any]:
        """`edited` names the inputs that are no longer as they were."""
        edited = {Path(path).name for path, stamp in _lines(self.folder / _INPUTS_FILE) if _stamp(path) != stamp}
        seconds = (self._ended or time.monotonic()) - self._began
        return self.labels | {"state": self.state, "seconds": seconds, "edited": sorted(edited)}

    def details(self, since: int) -> dict[str, Any]:
        """All that the browser shows, with the events from number `since` on."""
        overview = self.overview()  # first, so that a job that is over has written all that is read below
        printed = (self.folder / _PRINTED_FILE).read_bytes()[-_PRINTED_BYTES:].decode(errors="replace")
        return overview | {
            "events": _lines(self.folder / _EVENTS_FILE, since),
            "printed": printed + self.error,
            "summary": self.summary if overview["state"] == "done" else None,
        }

    def _supervise(self, work: Work) -> None:
        state = "failed"
        try:
            with self._printed, self._ranks:
                self._processes = self._ranks.call(_prepare, self.folder)
                self.summary = None if self._was_cancelled else work(self._ranks, self.folder)
            state = "done"
        except Exception as error:
            self.error = str(error) if isinstance(error, GrapeError) else traceback.format_exc()
        for process in self._processes:
            with suppress(OSError):
                os.killpg(process, signal.SIGKILL)  # a rank leads a group, in which are the processes that it started
        self._ended = time.monotonic()
        self.state = "cancelled" if self._was_cancelled else state


def _prepare(comm: Communicator, held: object, folder: Path) -> list[int]:
    """On the ranks: note each Python file that is loaded from now on, and give the ranks' processes."""
    installed = tuple(sysconfig.get_path(place) + os.sep for place in ("stdlib", "purelib", "platlib"))

    def note_code(event: str, arguments: tuple[Any, ...]) -> None:
        if event in ("compile", "exec"):  # the first comes even if the file has an error, and the second for bytecode
            file = str(arguments[1] if event == "compile" else getattr(arguments[0], "co_filename", ""))
            if file.endswith(".py") and not file.startswith(installed):
                _note_input(folder, file)

    if comm.rank == 0:
        sys.addaudithook(note_code)
    return comm.allgather(os.getpid())


def _note_input(folder: Path, path: Any) -> None:
    _append(folder / _INPUTS_FILE, (os.path.abspath(path), _stamp(path)))


def _stamp(path: Any) -> list[int] | None:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return [status.st_mtime_ns, status.st_size, status.st_ino]


def _append(path: Path, value: Any) -> None:
    with path.open("a") as file:
        print(json.dumps(json_ready(value)), file=file)


def _lines(path: Path, since: int = 0) -> list[Any]:
    """The last line may be only half written."""
    return [json.loads(line) for line in path.read_text().split("\n")[since:-1]]
