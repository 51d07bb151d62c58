"""Running the command line: in this process where one rank will do, else under a real mpirun."""

import contextlib
import csv
import functools
import io
import json
import re
import subprocess
import sys
import time
from pathlib import Path

import cloudpickle

from grape.frontends.cli.main import execute
from grape.frontends.python.ranks import ranks_for
from grape.mpi.launcher import mpirun

ROOT = Path(__file__).resolve().parent.parent


def python(*words, ranks=1, **settings):
    """Gives the exit status, after all that was printed but the lines of progress, which depend on the time."""
    command = [*(mpirun(ranks) if ranks > 1 else ()), sys.executable, *map(str, words)]
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, text=True, **pipes, **settings) as process:
        try:
            return re.sub(r"(?m)^grape: \d+ s, .*\n", "", process.communicate(timeout=240)[0]), process.wait()
        finally:
            process.terminate()


def attempt(*words, ranks=1):
    if ranks > 1:
        return python("-m", "grape", *words, ranks=ranks)
    printed = io.StringIO()
    with contextlib.redirect_stdout(printed), contextlib.redirect_stderr(printed):
        status = execute([str(word) for word in words])
    return printed.getvalue(), status


def grape(*words, ranks=1):
    printed, status = attempt(*words, ranks=ranks)
    assert status == 0, printed
    return printed


def refused(*words, ranks=1):
    printed, status = attempt(*words, ranks=ranks)
    assert status != 0, printed
    assert printed.count("grape: error:") == 1 and "Traceback" not in printed, printed
    return printed


def write(name, content):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


def rows(name):
    with open(name, newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


def loaded(name):
    return json.loads(Path(name).read_text())


def eventually(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return bool(condition())


def all_end(processes):
    """Whether the processes with these ids are gone, or soon will be."""

    def is_alive(process):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            return Path(f"/proc/{process}/stat").read_text().rpartition(") ")[2][0] != "Z"
        return False

    return eventually(lambda: not any(map(is_alive, processes)), 30)


def send_by_value(thing):
    """Other processes cannot import a test's module, so what it defines must travel whole."""
    cloudpickle.register_pickle_by_value(sys.modules[thing.__module__])


def on_ranks(function, ranks, *arguments):
    """Call function(comm, *arguments) on real ranks, which the tests share. Gives the first rank's result."""
    send_by_value(function)
    return _started(ranks).call(lambda comm, held: function(comm, *arguments))


@functools.cache
def _started(ranks):
    return ranks_for(ranks)


def run_on(ranks, algorithm, graph=None, **options):
    """As `grape.run(ranks=...)`, without starting the ranks anew."""
    if isinstance(algorithm, type):
        send_by_value(algorithm)
    return on_ranks(_run, ranks, algorithm, graph, options)


def _run(comm, algorithm, graph, options):
    import grape

    return grape.run(algorithm, graph, **options)
