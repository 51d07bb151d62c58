"""BRIDGE: this is now grape.results.agreement."""

from grape.results.agreement import difference, differs  # noqa: F401
