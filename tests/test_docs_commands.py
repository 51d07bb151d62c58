"""The manual's shell examples.

An example is an indented block with a `$ ` before each command, or one that has only commands. What is shown beneath a
command is compared with its output, and `...` stands for anything. A page's examples run in turn in one empty folder.
A block under a comment such as `<!-- needs a cluster -->` cannot run here, so its commands are only parsed.
"""

import doctest
import os
import re
import shlex
import subprocess
import sys
import textwrap
from pathlib import Path
from typing import NamedTuple

import pytest
from commands import ROOT, attempt

from grape.frontends.cli.main import _parse

BENCHMARKS = ROOT / "docs/performance.md"  # its commands need other engines, and test_benchmarks.py tries them
PAGES = [ROOT / "README.md", *sorted(set(ROOT.glob("docs/*.md")) - {BENCHMARKS})]
BLOCK = re.compile(r"^(<!-- needs .+ -->\n)?\n((?:    .*\n)+)", re.M)
FIRST_WORDS = ("grape ", "mpirun ", "srun ", "python ", "pip ", "scripts/", "#!/bin/")


class Example(NamedTuple):
    command: str
    shown: str
    can_run: bool


def examples(page):
    prose = re.sub(r"(?s)```.*?```", "", page.read_text())
    for needs, indented in BLOCK.findall(prose):
        block = textwrap.dedent(indented).replace("\\\n", "")
        if block.startswith("$ "):
            for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block, re.M):
                yield Example(command, shown, not needs)
        elif block.startswith(FIRST_WORDS):
            yield from (Example(command, "", not needs) for command in block.splitlines())


def outcome(command):
    """What a command prints, and its exit status. Plain `grape` runs in this process, which spares its start."""
    words = shlex.split(command, comments=True)
    if words[0] == "grape" and {"--ranks", "&&", "|", ">"}.isdisjoint(words):
        return attempt(*words[1:])
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    done = subprocess.run(["bash", "-c", command], env=environment, text=True, timeout=240, **pipes)
    return done.stdout, done.returncode


@pytest.mark.parametrize(
    "page", [page for page in PAGES if any(example.can_run for example in examples(page))], ids=lambda page: page.name
)
def test_the_commands_run_and_print_what_is_shown(page):
    for command, shown, _ in filter(lambda example: example.can_run, examples(page)):
        printed, status = outcome(command)
        printed = re.sub(r"(?m)^grape: \d+ s, .*\n", "", printed)  # progress depends on the time
        assert (status != 0) == shown.startswith("grape: error:"), f"{command}\n{printed}"
        lenient = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
        assert doctest.OutputChecker().check_output(shown or "...", printed, lenient), f"{command}\n{printed}"


def calls_of_grape():
    """The words after `grape` in each example that cannot run, and in the table of files and their commands."""
    commands = [example.command for page in PAGES for example in examples(page) if not example.can_run]
    commands += re.findall(r"\| `(grape .*?)` \|", (ROOT / "docs/graphs.md").read_text())
    return [call[1] for command in commands if (call := re.search(r"(?:^|-m )grape (.*)", command))]


@pytest.mark.parametrize("call", calls_of_grape())
def test_the_commands_that_cannot_run_here_parse(call):
    name, *words = shlex.split(call, comments=True)
    assert _parse(name, words) is not None
