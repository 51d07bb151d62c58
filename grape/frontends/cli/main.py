"""Parsing the command line, starting ranks if asked to, and reporting an error once."""

import argparse
import functools
import gc
import importlib
import os
import signal
import sys
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import NoReturn

from grape.errors import GrapeError, unknown
from grape.frontends.cli import flags
from grape.frontends.cli.commands import COMMANDS
from grape.frontends.cli.launching import ranks_to_start, run_supervised
from grape.mpi.launcher import in_mpi_job, is_first_rank, launch, leave_job
from grape.mpi.signals import ERROR_PREFIX, refusing_early_exit, reporting_crashes
from grape.places import without_secrets

_ABOUT = ("-h", "--help", "help", "--version")
_ONE_PROCESS_COMMANDS = ("list", "new", "check", "replicate", "ui")
_GRAPH_JOBS = ("run", "info", "generate", "partition", "compare", "query")  # each gives the lines of its summary


def main() -> NoReturn:
    # Python would act on Ctrl-C only once a kernel or an MPI call returns. Outputs are written atomically.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # ranks are the parallelism, and idle threads spin
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        status = execute(sys.argv[1:])
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = 128 + signal.SIGPIPE
    gc.freeze()  # or Python would search all of Numba's objects for cycles, several times, as it ends
    sys.exit(status)


def execute(words: list[str]) -> int:
    """Carry out a command line, and give its exit status."""
    if _needs_no_other_rank(words):
        if in_mpi_job() and not is_first_rank():
            return 0
        leave_job()
    try:
        if not words or words[0] in _ABOUT:
            print(_version() if words[:1] == ["--version"] else _overview())
            return 0
        with _together(), reporting_crashes(), refusing_early_exit():
            arguments = _parse(words[0], words[1:])
            if arguments is None:
                return 0
            if ranks := ranks_to_start(arguments):
                return run_supervised(_on_started_rank, words, ranks, getattr(arguments, "restarts", 0))
            _carry_out(words[0], arguments)
            return 0
    except BrokenPipeError:
        raise
    except (GrapeError, MemoryError, OSError) as error:
        if is_first_rank():
            cause = "out of memory. Use more ranks, on more machines" if isinstance(error, MemoryError) else error
            print(f"{ERROR_PREFIX}{without_secrets(str(cause))}", file=sys.stderr, flush=True)
        return int(getattr(error, "status", 1))


def _needs_no_other_rank(words: list[str]) -> bool:
    """Such a command never starts MPI, so that it also works as one task of a Slurm step."""
    if not words or words[0] in (*_ABOUT, *_ONE_PROCESS_COMMANDS) or "--help" in words or "-h" in words:
        return True
    return not in_mpi_job() and any(word.partition("=")[0] == "--ranks" for word in words)


def _together() -> AbstractContextManager[None]:
    if launch() is None:
        return nullcontext()
    from grape.mpi.world import world

    return world().together()


def _on_started_rank(comm: object, held: object, words: list[str]) -> None:
    arguments = _parse(words[0], words[1:])
    assert arguments is not None
    _carry_out(words[0], arguments)


def _carry_out(name: str, arguments: argparse.Namespace) -> None:
    command = getattr(importlib.import_module(f"grape.frontends.cli.{COMMANDS[name].module}"), f"{name}_command")
    if name not in _GRAPH_JOBS:
        command(arguments)
        return
    from grape.engine.observers.progress import showing_progress
    from grape.engine.observers.timeline import Timeline
    from grape.mpi.world import world

    timeline = Timeline(world())
    with showing_progress(timeline, shown=not getattr(arguments, "debug", False)):
        lines = command(arguments, timeline)
    if timeline.comm.rank == 0:
        print("\n".join(lines))


def _parse(name: str, words: list[str], is_timed: bool = False) -> argparse.Namespace | None:
    """None if the user asked for help, and got it.

    A plugin's flags are known only once it is loaded, which may never end. So `check` parses them under its timers.
    """
    if name not in COMMANDS:
        raise unknown("command", name, COMMANDS)
    command = COMMANDS[name]
    example = f"example:\n  grape {name} {command.example}" if command.example else None
    parser = flags.Parser(prog=f"grape {name}", description=f"{command.summary.capitalize()}.", epilog=example)
    command.add_arguments(parser)
    positional = (action.metavar or action.dest.upper() for action in parser._actions if not action.option_strings)
    parser.usage = " ".join(["%(prog)s", *map(str, positional), "[flags]"])
    if name == "check" and not is_timed and {"-h", "--help"}.isdisjoint(words):
        later = argparse.Namespace(parsed_again=functools.partial(_parse, name, words, is_timed=True))
        return parser.parse_known_intermixed_args(words, later)[0]
    if plugin := _plugin_named(name, parser, words):
        flags.add_plugin_flags(parser, plugin)
    with suppress(SystemExit):
        return parser.parse_intermixed_args(words)
    return None


def _plugin_named(name: str, parser: flags.Parser, words: list[str]) -> str | None:
    """The plugin must be known before the parse, since its flags are among the words."""
    if name not in ("run", "check", "compare"):
        return None
    if name != "compare" and words and not words[0].startswith("-"):
        return words[0]
    try:
        known, _ = parser.parse_known_intermixed_args([word for word in words if word not in ("-h", "--help")])
    except GrapeError:
        return None
    return known.algorithm


def _version() -> str:
    from importlib.metadata import version

    return f"grape {version('grape-pie')}"


def _overview() -> str:
    commands = "\n".join(f"  {name:<10} {command.summary}" for name, command in COMMANDS.items())
    return (
        "usage: grape COMMAND [arguments]\n\n"
        "Run sequential graph algorithms in parallel, on one machine or many.\n\n"
        f"commands:\n{commands}\n\n"
        "try:\n  grape run sssp\n  grape run sssp --help\n  mpirun -n 8 python -m grape run pagerank kron:20"
    )
