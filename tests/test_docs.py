import doctest
import re
import sys
import types

import networkx as nx
import numpy as np
import pytest
from commands import ROOT

import grape
from grape.plugin import registry

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
LENIENT = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "```python" in page.read_text()], ids=lambda page: page.name
)
def test_the_examples_run_and_print_what_is_shown(page, monkeypatch, capsys):
    module = types.ModuleType("example")
    monkeypatch.setitem(sys.modules, "example", module)
    for code, shown in re.findall(r"```python\n((?s:.*?))```\n+((?:    .*\n)*)", page.read_text()):
        exec(compile(code, page.name, "exec"), vars(module))
        printed = capsys.readouterr().out
        is_command = shown.lstrip().startswith(("$ ", "grape ", "mpirun "))
        assert doctest.OutputChecker().check_output("" if is_command else shown, printed, LENIENT), code + printed


def test_the_readme_names_every_algorithm():
    assert registry.names("algorithm").keys() <= set(re.findall(r"`([\w-]+)`", (ROOT / "README.md").read_text()))


def test_the_reference_has_every_public_name():
    assert set(re.findall(r"^::: grape\.(\w+)$", (ROOT / "docs/reference.md").read_text(), re.M)) == set(grape.__all__)


@pytest.mark.parametrize("name", grape.__all__)
def test_every_public_name_has_an_example_that_runs(name, monkeypatch):
    module = types.ModuleType("example")
    monkeypatch.setitem(sys.modules, "example", module)
    scope = {"__name__": "example", "grape": grape, "np": np, "nx": nx}
    public = getattr(grape, name)
    documented = public if callable(public) else type(public)
    found = doctest.DocTestFinder().find(documented, name, module=False, globs=scope)
    runner = doctest.DocTestRunner(optionflags=LENIENT)
    outcomes = [runner.run(docstring) for docstring in found]
    assert sum(outcome.attempted for outcome in outcomes) > 0
    assert sum(outcome.failed for outcome in outcomes) == 0
