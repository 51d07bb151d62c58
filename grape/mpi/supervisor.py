"""Starting ranks on this machine, and supervising them. The command line, the Python API and the page all use this.

Each rank runs `serving.py`, and has two sockets to its supervisor. Calls and replies travel on the *link*. The
*lifeline* carries nothing but the stack of a crash, and a busy rank is killed when it closes. A call has succeeded
only when every rank has replied: the launcher's exit status is not trusted, since it can be 0 though a rank is gone.
"""

import os
import pickle
import re
import signal
import socket
import subprocess
import sys
import tempfile
import weakref
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import IO, Any, NamedTuple, Self, TypeVar

from grape.errors import GrapeError
from grape.mpi.launcher import job_variables, mpirun

T = TypeVar("T")
_ENGINE = ascii(str(Path(__file__).parent.parent))[1:-1]  # as faulthandler spells it
_GRACE_SECONDS = 5
# Each MPI ignores the others' settings. The user's own come first.
_DEFAULT_ENVIRONMENT = {
    "OPENBLAS_NUM_THREADS": "1",  # ranks are the parallelism, and idle threads spin
    "OMPI_MCA_rmaps_base_oversubscribe": "1",  # Open MPI 4: allow more ranks than cores
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",  # Open MPI 5
    "HYDRA_RMK": "user",  # MPICH: ignore the hosts of a batch job,
    "HYDRA_LAUNCHER": "fork",  # and stay on this one
}


class RankDied(GrapeError):
    """A rank ended without a word. Unlike after a crash or an error, another try may succeed."""


class _Rank(NamedTuple):
    process_id: int
    link: Connection
    lifeline: socket.socket


class StartedRanks:
    """Ranks that sleep between calls. They end when this is closed or collected, or when this process ends.

    They print to `output` if it is given, and else to this process's standard output and error. They share its
    standard input only if they are to read it.
    """

    def __init__(self, count: int, output: IO[bytes] | None = None, reads_input: bool = False) -> None:
        self._count, self._streams = count, [output.fileno()] * 2 if output else [1, 2]
        if reads_input:
            self._streams.append(0)
        self._ranks: list[_Rank] = []
        self._shared_files: list[str] = []
        self._was_signalled = False
        self._folder = _private_folder()
        self._listener = socket.socket(socket.AF_UNIX)
        address = os.path.join(self._folder.name, "ranks")
        self._listener.bind(address)
        self._listener.listen(count)
        self._log = Path(self._folder.name, "launcher.log")
        with self._log.open("wb") as log:
            self._launcher = _launch(count, address, log)
        held = self._launcher, self._ranks, self._listener, self._folder, self._shared_files
        self._finalizer = weakref.finalize(self, _end, *held)

    def call(self, task: Callable[..., T], *arguments: object) -> T:
        """Run `task(comm, held, *arguments)` on every rank. Gives the first rank's value, or raises its error."""
        from grape.kernels import module_globals

        message = pickle.dumps((os.getcwd(), sys.path, module_globals.dumps((task, arguments))))
        try:
            if len(self._ranks) < self._count:
                self._connect()
                self._shared_files += self.call(_shared_files) if self._count > 1 else ()
            reply = self._exchange(message)
        except BaseException:
            self.send_signal(signal.SIGKILL)
            self._finalizer()
            raise
        succeeded, value = pickle.loads(reply)
        if not succeeded:
            raise value
        return value

    @property
    def are_running(self) -> bool:
        """False once they were closed, or a rank has died."""
        return self._finalizer.alive

    def send_signal(self, number: int) -> None:
        """Signal the ranks themselves: Open MPI's launcher would follow SIGTERM with SIGKILL a second later."""
        if not self._finalizer.alive:
            return
        self._was_signalled = True
        if len(self._ranks) < self._count:
            self._launcher.terminate()
        for rank in self._ranks:
            with suppress(ProcessLookupError):
                os.kill(rank.process_id, number)

    def close(self) -> None:
        """End the ranks. Raises if one crashes on its way out, since its memory was then damaged while it worked."""
        if not self._finalizer.alive:
            return
        for rank in self._ranks:
            rank.link.close()
        try:
            for rank in self._ranks:
                if wait([rank.lifeline], _GRACE_SECONDS) and (crash := _crash_of(rank)):
                    self.send_signal(signal.SIGKILL)
                    raise crash
        finally:
            self._finalizer()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _connect(self) -> None:
        """Accept each rank's link, and hand it a lifeline and the streams to print to."""
        while len(self._ranks) < self._count:
            if not wait([self._listener], 0.1):
                self._check_launcher()
                continue
            accepted = self._listener.accept()[0]
            lifeline, their_end = socket.socketpair()
            with their_end, suppress(EOFError, ConnectionError):  # if it is dead already, the launcher ends
                socket.send_fds(accepted, [b"."], [their_end.fileno(), *self._streams])
                link = Connection(accepted.detach())
                self._ranks.append(_Rank(link.recv(), link, lifeline))
        self._listener.close()
        self._folder.cleanup()

    def _check_launcher(self) -> None:
        if self._launcher.poll() is None:
            return
        if self._was_signalled:
            raise RankDied("the ranks were ended as they started")
        said = self._log.read_text(errors="replace").strip()[-2000:]
        raise GrapeError(f"the ranks could not be started (status {self._launcher.returncode}):\n{said}")

    def _exchange(self, message: bytes) -> bytes:
        """Send every rank the message, and wait for all replies. All but the first rank's are empty."""
        waiting, lifelines = [rank.link for rank in self._ranks], [rank.lifeline for rank in self._ranks]
        first_reply = b""
        with suppress(EOFError, OSError):
            for link in waiting:
                link.send_bytes(message)
            while waiting:
                ready = wait([*waiting, *lifelines])
                if any(lifeline in ready for lifeline in lifelines):
                    break
                for link in [link for link in waiting if link in ready]:
                    first_reply = link.recv_bytes() or first_reply
                    waiting.remove(link)
        if waiting:
            raise self._cause_of_failure()
        return first_reply

    def _cause_of_failure(self) -> GrapeError:
        for rank in self._ranks:
            if wait([rank.lifeline], 0) and (crash := _crash_of(rank)):
                return crash
        return RankDied(
            "a rank died before it had finished: it was killed, perhaps for lack of memory, or its code ended the "
            "process. The other ranks were ended"
        )


def _private_folder() -> "tempfile.TemporaryDirectory[str]":
    """For the socket. Its path can have about 100 bytes, which a batch job's TMPDIR may use up."""
    is_short = len(os.fsencode(tempfile.gettempdir())) < 75
    return tempfile.TemporaryDirectory(prefix="grape-", dir=None if is_short else "/tmp")


def _launch(count: int, address: str, log: IO[bytes]) -> "subprocess.Popen[bytes]":
    command = [sys.executable, "-m", "grape.mpi.serving", address]
    environment = _DEFAULT_ENVIRONMENT | dict(os.environ)
    for name in job_variables():
        del environment[name]
    return subprocess.Popen(
        [*mpirun(count), *command] if count > 1 else command,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=log,
        stderr=log,
        start_new_session=True,  # Ctrl-C at a prompt is not meant for idle ranks
    )


def _shared_files(comm: Any, held: object) -> set[str]:
    """On the ranks: their files in shared memory, which MPICH removes only if all ranks end in good order."""
    mapped = Path("/proc/self/maps").read_text(errors="replace") if sys.platform == "linux" else ""
    return set().union(*comm.allgather(re.findall(r"(?m)/dev/shm/mpich_\w+$", mapped)))


def _crash_of(rank: _Rank) -> GrapeError | None:
    """Call this when the lifeline is readable: faulthandler is then writing a stack to it, or it has been closed."""
    report = b""
    while wait([rank.lifeline], _GRACE_SECONDS) and (piece := rank.lifeline.recv(1 << 16)):
        report += piece
    frames = re.findall(r'File "(.*)", line (\d+) in (.*)', report.decode())  # from the innermost
    if not report or (frames and frames[0][0].startswith(f"{_ENGINE}/mpi/")):  # MPI aborts if a peer is killed
        return None
    ours = (f"{_ENGINE}/", "<frozen")
    places = [f" in {name} ({file}, line {line})" for file, line, name in frames if not file.startswith(ours)]
    return GrapeError(
        f"a rank crashed{places[0] if places else ''}. The usual cause is a bad index in a kernel with "
        "boundscheck=False: run with --debug (in Python, debug=True), which checks every index"
    )


def _end(
    launcher: "subprocess.Popen[bytes]",
    ranks: list[_Rank],
    listener: socket.socket,
    folder: "tempfile.TemporaryDirectory[str]",
    shared_files: list[str],
) -> None:
    listener.close()
    for rank in ranks:
        rank.link.close()
        rank.lifeline.close()
    try:
        launcher.wait(_GRACE_SECONDS)
    except subprocess.TimeoutExpired:
        launcher.terminate()
        launcher.wait()
    folder.cleanup()
    for file in shared_files:
        Path(file).unlink(missing_ok=True)
