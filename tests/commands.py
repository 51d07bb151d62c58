"""Running the command line: in this process where one rank will do, else under a real mpirun."""

import contextlib
import csv
import io
import json
import subprocess
import sys
from pathlib import Path

from grape.cli.main import execute
from grape.transport.launcher import mpirun

ROOT = Path(__file__).resolve().parent.parent


def python(*words, ranks=1, **settings):
    """Gives all that was printed, and the exit status."""
    command = [*(mpirun(ranks) if ranks > 1 else ()), sys.executable, *map(str, words)]
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, text=True, **pipes, **settings) as process:
        try:
            return process.communicate(timeout=240)[0], process.wait()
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
