"""A task of `runner.py` on ranks of its own, which the page can follow and cancel."""

import json
import signal
import threading
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

from grape.errors import GrapeError
from grape.ranks.supervisor import Started
from grape.writing.json_values import json_ready

RESULT_FILE, _EVENTS_FILE, _PRINTED_FILE = "result.csv", "events", "printed"  # in a job's folder
_PRINTED_BYTES = 20_000


def add_event(folder: Path, event: dict[str, Any]) -> None:
    """For a task to call: the browser gets the event at its next poll."""
    with (folder / _EVENTS_FILE).open("a") as events:
        print(json.dumps(json_ready(event)), file=events)


class Job:
    """Starts `task(comm, held, folder, *arguments)` at once. `labels` are passed on to the browser as they are."""

    def __init__(
        self, folder: Path, ranks: int, labels: dict[str, Any], task: Callable[..., Any], *arguments: Any
    ) -> None:
        self.folder, self.labels = folder, labels
        self.state = "running"  # and then done, failed or cancelled
        self.summary: Any = None  # what the task returned
        self.error = ""
        self._began, self._was_cancelled = time.monotonic(), False
        self._ended: float | None = None
        (folder / _EVENTS_FILE).touch()
        self._printed = (folder / _PRINTED_FILE).open("ab")
        self._ranks = Started(ranks, self._printed)
        self._thread = threading.Thread(target=self._supervise, args=(task, arguments), daemon=True)
        self._thread.start()

    def wait(self, seconds: float) -> None:
        self._thread.join(seconds)

    def cancel(self) -> None:
        if self.state == "running":
            self._was_cancelled = True
            self._ranks.send_signal(signal.SIGKILL)
            self.wait(10)

    def details(self, since: int) -> dict[str, Any]:
        """What the browser shows, with the events from number `since` on."""
        state = self.state  # first, so that a job that is over has written all that is read below
        events = (self.folder / _EVENTS_FILE).read_text().split("\n")[since:-1]
        printed = (self.folder / _PRINTED_FILE).read_bytes()[-_PRINTED_BYTES:].decode(errors="replace")
        return self.labels | {
            "state": state,
            "seconds": (self._ended or time.monotonic()) - self._began,
            "events": [json.loads(event) for event in events],
            "printed": printed + self.error,
            "summary": self.summary if state == "done" else None,
        }

    def _supervise(self, task: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
        try:
            with self._printed, self._ranks:
                self.summary = self._ranks.call(task, self.folder, *arguments)
            state = "done"
        except Exception as error:
            self.error = str(error) if isinstance(error, GrapeError) else traceback.format_exc()
            state = "cancelled" if self._was_cancelled else "failed"
        self._ended = time.monotonic()
        self.state = state
