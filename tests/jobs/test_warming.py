import commands

SCRIPT = """
import grape
from grape.frontends.cli.main import execute
from grape.kernels.dispatcher import Dispatcher

execute(["warm", "dijkstra"])
Dispatcher.provide = None  # which compiles or loads a kernel
print(grape.run("dijkstra", "g.csv", source="a", fragments=3).to_dict())
"""


def test_after_warming_a_run_on_another_graph_needs_no_further_kernel():
    commands.write("g.csv", "from,to,cost\na,b,1.25\nb,c,300\n")
    printed, _ = commands.python("-c", SCRIPT)
    assert "ready" in printed and "{'a': 0.0, 'b': 1.25, 'c': 301.25}" in printed


def test_a_plugin_that_takes_no_sample_is_named():
    commands.write("needy.py", "import grape\nclass Needy(grape.Algorithm):\n    k: int\n")
    assert "skipped: --k is needed" in commands.grape("warm", "needy.py")
