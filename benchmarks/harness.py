"""Contenders take turns, their medians are compared within that one run, and the figures are printed as a table."""

import argparse
import math
import os
import statistics
import subprocess
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

Row: TypeAlias = dict[str, Any]  # by the columns' headings


class Failed(Exception):
    """A contender refused, failed, or gave another answer."""


@dataclass(frozen=True)
class Run:
    seconds: float  # of the evaluation
    whole: float = math.nan  # from starting the program to its end
    stats: dict[str, Any] = field(default_factory=dict)
    answer: Any = None  # in the order of the ids


Contender: TypeAlias = Callable[[], Run]


def race(contenders: Mapping[str, Contender], repeats: int, *, warm_up: bool = True) -> dict[str, list[Run]]:
    """Each round is in the reverse order of the last, so that no contender always follows the same one."""
    runs: dict[str, list[Run]] = {name: [] for name in contenders}
    order = list(contenders)
    for _ in range(warm_up + repeats):
        for name in order:
            runs[name].append(contenders[name]())
        order.reverse()
    return {name: theirs[-repeats:] for name, theirs in runs.items()}


def median(runs: list[Run], figure: str = "seconds") -> float:
    return statistics.median(getattr(run, figure) for run in runs)


def compared(runs: Mapping[str, list[Run]], figure: str = "seconds") -> Row:
    """Two contenders' medians, the first over the second, and the least and greatest such ratio within a round."""
    first, second = runs.values()
    ratios = [getattr(one, figure) / getattr(other, figure) for one, other in zip(first, second, strict=True)]
    return {name: median(theirs, figure) for name, theirs in runs.items()} | {
        "ratio": median(first, figure) / median(second, figure),
        "spread": f"{min(ratios):.2f} to {max(ratios):.2f}",
    }


def timed(work: Callable[[], Any], answer: Callable[[Any], Any] = lambda result: None) -> Contender:
    """A call in this process. `answer` is applied to its result after the clock has stopped."""

    def run() -> Run:
        began = time.perf_counter()
        result = work()
        return Run(time.perf_counter() - began, answer=answer(result))

    return run


def execute(command: list[Any], folder: Path, **environment: str) -> tuple[str, float]:
    """What a program printed, and its seconds. In the checkout's folder, any Python would import the checkout."""
    words, began = [str(word) for word in command], time.perf_counter()
    done = subprocess.run(words, cwd=folder, env=os.environ | environment, capture_output=True, text=True)
    if done.returncode:
        raise Failed((done.stderr or done.stdout).strip() or f"{words[0]} ended with status {done.returncode}")
    return done.stdout + done.stderr, time.perf_counter() - began


class Table:
    """Prints each row as it comes, with headings whenever the columns change."""

    def __init__(self) -> None:
        self._widths: dict[str, int] = {}

    def add(self, row: Row) -> None:
        cells = {heading: _spelled(value) for heading, value in row.items()}
        if cells.keys() != self._widths.keys():
            self._widths = {heading: max(len(heading), _width(value)) for heading, value in row.items()}
            self._print({heading: heading for heading in row})
        self._print(cells)

    def _print(self, cells: dict[str, str]) -> None:
        print("  ".join(cells[heading].ljust(width) for heading, width in self._widths.items()).rstrip(), flush=True)


def _spelled(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.3g}" if value < 100 else f"{value:,.0f}"
    return str(value)


def _width(value: Any) -> int:
    """With room for the longer cells of later rows."""
    return max(len(value) + 9, 18) if isinstance(value, str) else 8


def parser_for(description: str | None, repeats: int = 5) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--repeats", type=int, default=repeats, help=f"rounds that count; default: {repeats}")
    return parser
