import commands
import networkx as nx
import numpy as np
import pytest

import grape

PLUGIN = """
import grape

class Echo(grape.Algorithm):
    source: grape.Vertex
    seeds: list[grape.Vertex] | None = grape.parameter(None, instead_of="source")
    parts: int = 0  # an option of that name came later than such plugins

    def peval(self, g): pass
    def partial(self, g): return [self.source, self.seeds, self.parts]
    def assemble(self, partials): return partials[0]
"""


@pytest.fixture(autouse=True)
def files():
    commands.write("echo.py", PLUGIN)
    commands.write("names.csv", 'source,target\na,b\n"a,b",[1]\n')
    commands.write("numbers.txt", "-5 7\n7 100\n")


def echoed(*words):
    commands.grape("run", "echo.py", *words, "--output", "o.json")
    return commands.loaded("o.json")


@pytest.mark.parametrize(
    ("graph", "typed", "seeds"),
    [
        ("names.csv", "b,a", ["b", "a"]),
        ("names.csv", '"a,b", b', ["a,b", "b"]),
        ("names.csv", '"[1]"', ["[1]"]),
        ("numbers.txt", "-5,100", [-5, 100]),
        ("numbers.txt", "[7, 100]", [7, 100]),
    ],
)
def test_a_list_of_vertices_is_typed_as_a_row_of_csv(graph, typed, seeds):
    assert echoed(graph, "--seeds", typed) == [None, seeds, 0]


@pytest.mark.parametrize("given", [[7, 100], (7, 100), np.array([7, 100]), ["7", 100], "7,100"])
def test_the_plugin_gets_the_ids_as_the_graph_spells_them(given):
    assert repr(grape.run("echo.py", "numbers.txt", seeds=given).value[1]) == "[7, 100]"


def test_each_rank_finds_the_vertices_that_others_hold():
    assert commands.run_on(3, "echo.py", "numbers.txt", seeds=[100, -5]).value[1] == [100, -5]
    assert grape.run("echo.py", nx.grid_2d_graph(2, 2), seeds=[(1, 0)]).value[1] == [(1, 0)]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--seeds", "a,nobody"], "--seeds nobody is not a vertex"),
        (["--seeds", '"a'], "separated by commas"),
        (["--seeds", "a", "--source", "b"], "not both"),
    ],
)
def test_bad_vertices_are_refused(words, cause):
    assert cause in commands.refused("run", "echo.py", "names.csv", *words)


def test_a_list_of_vertices_may_be_empty_unless_it_declares_otherwise():
    assert echoed("numbers.txt", "--seeds", "[]") == [None, [], 0]
    commands.write("echo.py", PLUGIN.replace("parameter(None,", "parameter(None, low=1,"))
    assert "--seeds needs at least one vertex" in commands.refused("run", "echo.py", "numbers.txt", "--seeds", "[]")


def test_a_parameter_with_the_name_of_an_option_is_set_by_param():
    found = grape.run("echo.py", "names.csv", params={"parts": 3}).value
    assert echoed("names.csv", "--param", "parts=3") == found == ["[1]", None, 3]
