"""Where a call from Python is carried out: in this process and its fellow ranks, or in ranks started for it."""

import os
import pickle
import socket
import subprocess
import sys
import tempfile
import weakref
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any, TypeVar

from grape.errors import GrapeError
from grape.options import check_count
from grape.transport.communicator import Communicator
from grape.transport.launcher import MAX_RANKS, launch, mpirun
from grape.transport.mpi import world

T = TypeVar("T")
Held = dict[str, Any]  # what a rank keeps between calls
_GRACE_SECONDS = 5


class Here:
    def __init__(self, comm: Communicator) -> None:
        self._comm, self._held = comm, Held()

    def call(self, task: Callable[..., T], *arguments: Any) -> T:
        """Run `task(comm, held, *arguments)` on every rank."""
        with self._comm.together():
            return task(self._comm, self._held, *arguments)

    def close(self) -> None:
        self._held.clear()


class Started(Here):
    """Ranks on this machine that sleep on a socket between calls, and end when it closes, however that comes."""

    def __init__(self, count: int) -> None:
        self._links: list[Connection] = []
        with tempfile.TemporaryDirectory(prefix="grape-") as private, socket.socket(socket.AF_UNIX) as listener:
            listener.bind(address := os.path.join(private, "ranks"))
            listener.listen(count)
            listener.settimeout(0.2)
            self._job = subprocess.Popen(
                [*mpirun(count), sys.executable, "-m", "grape.api.ranks", address],
                env={"OPENBLAS_NUM_THREADS": "1"} | dict(os.environ),
                stdin=subprocess.DEVNULL,
                start_new_session=True,  # Ctrl-C at a prompt is not meant for idle ranks
            )
            self._finalizer = weakref.finalize(self, _end, self._job, self._links)
            while len(self._links) < count:
                if self._job.poll() is not None:
                    raise GrapeError(
                        f"mpirun could not start {count} ranks: it ended with status {self._job.returncode}"
                    )
                with suppress(TimeoutError):
                    accepted, _ = listener.accept()
                    accepted.setblocking(True)
                    self._links.append(Connection(accepted.detach()))

    def call(self, task: Callable[..., T], *arguments: Any) -> T:
        import cloudpickle

        message = pickle.dumps((os.getcwd(), sys.path, cloudpickle.dumps((task, arguments))))
        try:
            for link in self._links:
                link.send_bytes(message)
            replies = [link.recv_bytes() for link in self._links]
        except BaseException as error:
            self._job.terminate()
            self.close()
            if isinstance(error, EOFError | OSError):
                raise GrapeError("a rank died, perhaps for lack of memory. The other ranks were ended") from None
            raise
        failed, value = pickle.loads(max(replies, key=len))  # only the first rank says anything
        if failed:
            raise value
        return value

    def close(self) -> None:
        self._finalizer()


def ranks_for(count: int | None) -> Here:
    check_count("ranks", count, 1, MAX_RANKS)
    if launch().size == 1:
        return Started(count) if count and count > 1 else Here(world())
    if count not in (None, launch().size):
        raise GrapeError(f"ranks={count} was asked for, but mpirun has started {launch().size}. Leave one out")
    return Here(world())


def _end(job: "subprocess.Popen[bytes]", links: list[Connection]) -> None:
    for link in links:
        link.close()
    try:
        job.wait(_GRACE_SECONDS)
    except subprocess.TimeoutExpired:
        job.terminate()
        job.wait()


def _serve(address: str) -> None:
    import select
    import threading

    import cloudpickle

    with socket.socket(socket.AF_UNIX) as client:
        client.connect(address)
        link = Connection(client.detach())
    busy = threading.Event()

    def watch_caller() -> None:
        """A caller that was killed must not leave ranks computing for no one."""
        hangups = select.poll()
        hangups.register(link.fileno(), select.POLLHUP)
        hangups.poll()
        if busy.is_set():
            os._exit(1)

    threading.Thread(target=watch_caller, daemon=True).start()
    comm, held = world(), Held()
    with suppress(EOFError, ConnectionError):
        while True:
            folder, sys.path[:], call = pickle.loads(link.recv_bytes())
            busy.set()
            try:
                with comm.together():
                    os.chdir(folder)
                    task, arguments = pickle.loads(call)
                    value = task(comm, held, *arguments)
                    reply = cloudpickle.dumps((False, value)) if comm.rank == 0 else b""
            except Exception as error:
                reply = cloudpickle.dumps((True, error)) if comm.rank == 0 else b""
            sys.stdout.flush()
            busy.clear()
            link.send_bytes(reply)


if __name__ == "__main__":
    _serve(sys.argv[1])
