"""The errors that a user is meant to read."""

import difflib
from collections.abc import Iterable


class GrapeError(Exception):
    """Bad input or a bad request. The message gives the cause and what to do about it."""


class PluginError(GrapeError):
    """A plugin raised or failed to compile. The message holds the plugin's own traceback."""


def unknown(kind: str, name: str, known: Iterable[str]) -> GrapeError:
    """The error for a name that is not among `known`, suggesting the nearest."""
    names = sorted(known)
    nearest = difflib.get_close_matches(name.lower(), names, n=1, cutoff=0.5)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return GrapeError(f"unknown {kind} {name!r}.{hint} Choose from: {', '.join(names) or 'none'}")
