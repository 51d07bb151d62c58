#!/usr/bin/env python3
"""Run NetworkX's own tests of the functions that the backend has, through it, and count the calls that reach it."""

import functools
import os
import sys
import tempfile
from collections import Counter
from typing import Any

import pytest

# NetworkX reads these when it is imported. A call that the backend declines goes on to NetworkX's own code.
os.environ.update(NETWORKX_TEST_BACKEND="grape", NETWORKX_FALLBACK_TO_NX="True")

from grape.networkx_backend import functions
from grape.networkx_backend.info import FUNCTIONS

SUITES = [
    "centrality.tests.test_betweenness_centrality",
    "components.tests.test_connected",
    "components.tests.test_weakly_connected",
    "link_analysis.tests.test_pagerank",
    "shortest_paths.tests.test_unweighted",
    "shortest_paths.tests.test_weighted",
    "tests.test_cluster",
    "tests.test_core",
]
calls = Counter[str]()


def counted(name: str, function: Any) -> Any:
    @functools.wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        calls[name] += 1
        return function(*arguments, **keywords)

    return call


def main() -> int:
    for name in FUNCTIONS:
        setattr(functions, name, counted(name, getattr(functions, name)))
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        modules = [f"networkx.algorithms.{suite}" for suite in SUITES]
        status = pytest.main(["-q", "--disable-warnings", "-p", "no:cacheprovider", "--pyargs", *modules])
    print(f"{calls.total()} calls reached the backend:", ", ".join(f"{name} {calls[name]}" for name in FUNCTIONS))
    return status or not all(calls[name] for name in FUNCTIONS)


if __name__ == "__main__":
    sys.exit(main())
