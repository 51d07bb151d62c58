import doctest
import re
import sys
import tomllib
import types
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from commands import ROOT

import grape
from grape.plugin import registry
from grape.plugin.parameters import parameters_of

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


def test_the_readme_lists_the_extras():
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    table = (ROOT / "README.md").read_text().partition("| Extra |")[2].partition("\n\n")[0]
    assert set(re.findall(r"^\| `(\w+)`", table, re.M)) == extras.keys()


@pytest.mark.parametrize("name", sorted(registry.names("algorithm")))
def test_the_algorithms_page_has_every_flag_and_its_default(name):
    rows = re.findall(r"^\| (`.*?) \|(.*?)\|", (ROOT / "docs/algorithms.md").read_text(), re.M)
    cells = [flags for names, flags in rows if f"`{name}`" in names]
    listed = dict(re.findall(r"`(--[\w-]+)[^`]*`(?: (\d(?:[\d.e,-]*\d)?))?", " ".join(cells)))
    parameters = parameters_of(registry.registered("algorithm", name)).values()
    assert cells and listed.keys() == {parameter.flag for parameter in parameters}
    for parameter in parameters:
        if type(parameter.default) in (int, float):
            assert float(listed[parameter.flag].replace(",", "")) == parameter.default, parameter.flag


def test_the_pages_that_the_source_names_exist():
    sources = [path.read_text() for path in Path(grape.__file__).parent.rglob("*.py")]
    named = set(re.findall(r"docs/[\w-]+\.md", "".join(sources)))
    assert named and all((ROOT / page).exists() for page in named)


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
