"""Parsing the command line, starting ranks if asked to, and reporting an error once."""

import argparse
import importlib
import os
import signal
import sys
from contextlib import AbstractContextManager, nullcontext, redirect_stdout, suppress
from typing import NoReturn

from grape.cli import flags
from grape.cli.commands import COMMANDS
from grape.cli.launching import record_refusal, relaunch
from grape.errors import GrapeError, unknown
from grape.transport.launcher import launch


def main() -> NoReturn:
    # Python would act on Ctrl-C only once a kernel or an MPI call returns. Outputs are safe: see writing.whole.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # ranks are the parallelism, and idle threads spin
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        status = execute(sys.argv[1:])
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = 128 + signal.SIGPIPE
    sys.exit(status)


def execute(words: list[str]) -> int:
    """Carry out a command line, and give its exit status."""
    try:
        if not words or words[0] in ("-h", "--help", "help", "--version"):
            _say_once(_version() if words[:1] == ["--version"] else _overview())
            return 0
        with _together():
            name, arguments = words[0], _parse(words[0], words[1:])
            if arguments is None:
                return 0
            status = relaunch(words, arguments)
            if status is None:
                command = getattr(importlib.import_module(f"grape.cli.{COMMANDS[name].module}"), f"{name}_command")
                status = command(arguments) or 0
        return status
    except BrokenPipeError:
        raise
    except (GrapeError, MemoryError, OSError) as error:
        if launch().rank == 0:
            cause = "out of memory. Use more ranks, on more machines" if isinstance(error, MemoryError) else error
            print(f"grape: error: {cause}", file=sys.stderr, flush=True)
            record_refusal()
        return int(getattr(error, "status", 1))


def _together() -> AbstractContextManager[None]:
    if launch().size == 1:
        return nullcontext()
    from grape.transport.mpi import world

    return world().together()


def _parse(name: str, words: list[str]) -> argparse.Namespace | None:
    """None if the user asked for help, and got it."""
    if name not in COMMANDS:
        raise unknown("command", name, COMMANDS)
    command = COMMANDS[name]
    example = f"example:\n  grape {name} {command.example}" if command.example else None
    parser = flags.Parser(prog=f"grape {name}", description=f"{command.summary.capitalize()}.", epilog=example)
    command.add_arguments(parser)
    positional = (action.metavar or action.dest.upper() for action in parser._actions if not action.option_strings)
    parser.usage = " ".join(["%(prog)s", *map(str, positional), "[flags]"])
    if plugin := _plugin_named(name, parser, words):
        flags.add_plugin_flags(parser, plugin)
    with suppress(SystemExit), redirect_stdout(sys.stdout if launch().rank == 0 else None):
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
    return getattr(known, "algorithm", None)


def _say_once(text: str) -> None:
    if launch().rank == 0:
        print(text)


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
