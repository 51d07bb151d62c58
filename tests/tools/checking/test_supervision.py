"""A check in its own process, of plugins that do not come back."""

from pathlib import Path

import commands
import pytest

import grape
from grape.tools.checking import supervision


def scaffold(old, new):
    commands.grape("new", "mine.py")
    return commands.write("mine.py", Path("mine.py").read_text().replace(old, new))


def test_a_kernel_that_does_not_end_is_stopped_with_its_call_and_a_graph_that_has_a_cycle():
    longest = scaffold("if hops[u] + 1 < hops[v]:", "if hops[u] + 1 > hops[v] or hops[v] == np.inf:")
    message = commands.refused("check", longest, "--timeout", 2)
    assert "it does not end" in message and "spread(g, self.hops, seeds)" in message
    assert "acyclic=True" in message and "> case.csv" in message


def test_a_loop_at_the_top_of_the_file_is_stopped_with_its_line():
    message = commands.refused("check", commands.write("mine.py", "while True: pass\n"), "--k", 3, "--timeout", 0.5)
    assert "it does not end" in message and "while True: pass" in message


def test_a_plugin_that_ends_its_process_is_shown_with_the_graph():
    message = commands.refused("check", scaffold("spread(g, self.hops, changed)", "__import__('os').abort()"))
    assert "it ends its process" in message and "in inceval" in message and "> case.csv" in message


def test_a_class_of_a_module_that_cannot_be_imported_is_checked_and_stopped_when_it_fills_the_memory():
    class Hoarder(grape.Algorithm):
        def peval(self, g):
            supervision.MOST_MEGABYTES, hoard = 50, []
            while True:
                hoard.append(b"1" * 10**6)

    with pytest.raises(AssertionError, match=r"(?s)it does not end.*in peval.*grape.run\(Hoarder"):
        grape.check(Hoarder, timeout=1000)
