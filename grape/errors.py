"""The errors that a user is meant to read."""

import difflib
from collections.abc import Iterable


class GrapeError(Exception):
    """Bad input or a bad request. The message gives the cause and what to do about it.

    >>> grape.run("sssp", "absent.csv")  # doctest: +ELLIPSIS
    Traceback (most recent call last):
    grape.errors.GrapeError: absent.csv: no such file...
    """


class PluginError(GrapeError):
    """A plugin raised or failed to compile. The message holds the plugin's own traceback.

    >>> class Faulty(grape.Algorithm):
    ...     def peval(self, g): 1 / 0
    >>> try:
    ...     grape.run(Faulty)
    ... except grape.PluginError as error:
    ...     print(str(error).splitlines()[-1])
    ZeroDivisionError: division by zero
    """


class NoConvergence(GrapeError):
    """A run did not reach its answer within its supersteps or iterations.

    >>> grape.run("pagerank", max_supersteps=2)
    Traceback (most recent call last):
    grape.errors.NoConvergence: pagerank had not converged after 2 supersteps. Raise --max-supersteps
    """


class UnclearWeights(GrapeError):
    """A plugin read the weights of a graph whose repeats differ, and no one has said how those merge."""

    def __str__(self) -> str:
        return (
            f"{self.args[0]} has repeated edges with different weights, and nothing says what they come to. Read it "
            "with --repeats min, max or sum, or declare one in the plugin's class line, as in repeats='min'"
        )


class GrapeWarning(UserWarning):
    """Advice that cannot change an answer: after many updates, that it is time to partition again.

    >>> import warnings
    >>> with warnings.catch_warnings(action="ignore", category=grape.GrapeWarning), grape.load("karate") as club:
    ...     club.update(add=[(0, 9)])
    """


def unknown(kind: str, name: str, known: Iterable[str]) -> GrapeError:
    """The error for a name that is not among `known`, suggesting the nearest."""
    names = sorted(known)
    nearest = difflib.get_close_matches(name.lower(), names, n=1, cutoff=0.5)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return GrapeError(f"unknown {kind} {name!r}.{hint} Choose from: {', '.join(names) or 'none'}")
