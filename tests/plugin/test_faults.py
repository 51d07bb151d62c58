from pathlib import Path

import commands
import pytest

INCEVAL, PEVAL = "spread(g, self.hops, changed)", "spread(g, self.hops, seeds)"


def edited(old, new):
    commands.grape("new", "mine.py")
    text = Path("mine.py").read_text()
    assert old in text
    return commands.write("mine.py", text.replace(old, new))


@pytest.mark.parametrize("ranks", [1, 3])
def test_an_exception_on_one_fragment_shows_the_plugin_s_line_once(ranks):
    message = commands.refused("run", edited(PEVAL, "assert g.number != 1, 'boom'"), "--fragments", 3, ranks=ranks)
    assert "mine.py" in message and "assert g.number != 1" in message and "runtime" not in message


def test_a_kernel_that_does_not_compile_shows_its_line():
    message = commands.refused("run", edited("queue.append(v)", "queue.append(g.nonsense)"))
    assert "queue.append(g.nonsense)" in message and "--debug" in message


def test_a_syntax_error_shows_its_line():
    assert "queue = = list" in commands.refused("run", edited("queue = list", "queue = = list"))


def test_a_plugin_that_never_converges_is_stopped_and_the_variable_named():
    plugin = edited(INCEVAL, "self.hops[:] = np.minimum(self.hops, 0) - 1 - g.number")
    message = commands.refused("run", plugin, "--fragments", 2, "--max-supersteps", 50)
    assert "after 50 supersteps: hops (at vertex" in message


def test_debug_runs_plain_python_and_names_a_value_that_moves_the_wrong_way():
    plugin = edited("queue = list(seeds)", "queue = list(seeds); print(type(g).__name__); hops[seeds] += 1")
    printed = commands.attempt("run", plugin, "--debug", "--fragments", 2, "--max-supersteps", 5)[0]
    assert "Fragment" in printed and "hops of vertex" in printed and "against its merge rule grape.MIN" in printed


def test_debug_raises_on_a_bad_index():
    assert "IndexError" in commands.refused("run", edited("hops[v] = ", "hops[v + 999] = "), "--debug")


def test_a_parameter_named_like_a_flag_is_set_by_param_and_help_says_so():
    plugin = edited("    source: grape.Vertex", "    seed: int = 1\n    source: grape.Vertex")
    commands.write(plugin, Path(plugin).read_text().replace("self.hops[seeds] = 0", "self.hops[seeds] = self.seed"))
    assert "--param seed=VALUE" in commands.grape("run", plugin, "--help")
    commands.grape("run", plugin, "--seed", 3, "--param", "seed=40", "--output", "out.csv")
    assert commands.rows("out.csv")[1] == ["Anzelma", "40"]
