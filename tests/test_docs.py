import doctest
import re
import sys
import types

import networkx as nx
import numpy as np
import pytest
from commands import ROOT

import grape

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "```python" in page.read_text()], ids=lambda page: page.name
)
def test_the_examples_run(page, monkeypatch):
    module = types.ModuleType("example")
    monkeypatch.setitem(sys.modules, "example", module)
    for example in re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL):
        exec(compile(example, page.name, "exec"), vars(module))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists()
        assert not anchor or anchor in (
            h.lower().replace(" ", "-") for h in re.findall(r"^#+ (.*)", target.read_text(), re.M)
        )


@pytest.mark.parametrize("name", grape.__all__)
def test_every_public_name_has_an_example_that_runs(name, monkeypatch):
    module = types.ModuleType("example")
    monkeypatch.setitem(sys.modules, "example", module)
    scope = {"__name__": "example", "grape": grape, "np": np, "nx": nx}
    public = getattr(grape, name)
    documented = public if callable(public) else type(public)
    found = doctest.DocTestFinder().find(documented, name, module=False, globs=scope)
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    outcomes = [runner.run(docstring) for docstring in found]
    assert sum(outcome.attempted for outcome in outcomes) > 0
    assert sum(outcome.failed for outcome in outcomes) == 0
