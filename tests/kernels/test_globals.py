import commands
import numba
import numpy as np

import grape

STEP, TABLE, LARGE = 1, np.zeros(2, np.int64), np.zeros(200_000, np.int64)


@grape.kernel
def helper():
    return 0


@numba.njit
def numbas_helper():
    return STEP


def run(kernel):
    class Value(grape.Algorithm):
        def peval(self, g):
            self.value = kernel()

        def partial(self, g):
            return self.value

    return grape.run(Value, "karate").value[0]


def test_a_kernel_sees_all_that_changed_since_the_last_run(monkeypatch):
    cell = 0

    @grape.kernel
    def read():
        return STEP, numbas_helper(), TABLE[0], cell, helper()

    assert run(read) == (1, 1, 0, 0, 0)
    monkeypatch.setitem(globals(), "STEP", 2)
    assert run(read) == (2, 2, 0, 0, 0)
    TABLE[0] = 3
    assert run(read) == (2, 2, 3, 0, 0)
    cell = 4
    assert run(read) == (2, 2, 3, 4, 0)
    monkeypatch.setitem(globals(), "helper", grape.kernel(lambda: 5))
    assert run(read) == (2, 2, 3, 4, 5)


def test_a_large_array_is_not_taken_for_an_equal_one_that_it_replaced(monkeypatch):
    read, first = grape.kernel(lambda: LARGE[0]), LARGE
    assert run(read) == 0
    monkeypatch.setitem(globals(), "LARGE", first.copy())
    first[0] = 1
    assert run(read) == 0


def test_code_that_was_compiled_after_a_change_within_a_run_is_not_kept_for_the_old_value():
    step = 1
    add = grape.kernel(lambda x: x + step)

    def change_midway():
        nonlocal step
        add(0)
        step = 2
        return add(0.0)

    run(change_midway)
    step = 1
    assert run(lambda: add(0.0)) == 1


def test_a_merge_rule_sees_a_change_too():
    sign = 1

    class Extreme(grape.Algorithm):
        value = grape.Aggregate(np.int64, merge=lambda a, b: a if sign * a > sign * b else b)

        def peval(self, g):
            self.value.add(-3)
            self.value.add(7)

        def partial(self, g):
            return self.value.value

    assert grape.run(Extreme, "karate").value == [7]
    sign = -1
    assert grape.run(Extreme, "karate").value == [-3]


PLUGIN = """
import grape, settings
K, PLAIN = 0, {"n": 0}
@grape.kernel
def read():
    return K, settings.TABLE[0], settings.helper()
class Read(grape.Algorithm):
    def peval(self, g): pass
    def partial(self, g): return *read(), PLAIN["n"]
"""
SETTINGS = "import grape, numpy as np\nTABLE = np.zeros(1, int)\nhelper = grape.kernel(lambda: 0)\n"
SCRIPT = """
import grape, plugin, settings
J = 0
own = grape.kernel(lambda: J + settings.TABLE[0])
class Own(plugin.Read):
    def partial(self, g): return own()
with grape.load("karate", ranks=2) as graph:
    print(grape.run(plugin.Read, graph).value, grape.run(Own, graph).value)
    J, settings.TABLE[0] = 10, 2
    print(grape.run(Own, graph).value)
    plugin.K, settings.helper, plugin.PLAIN["n"] = 1, grape.kernel(lambda: 3), 4
    print(grape.run(plugin.Read, graph).value)
"""


def test_ranks_that_hold_a_graph_see_changes_to_the_script_and_to_its_modules():
    commands.write("plugin.py", PLUGIN)
    commands.write("settings.py", SETTINGS)
    printed, _ = commands.python(commands.write("script.py", SCRIPT))
    assert printed.splitlines() == ["[(0, 0, 0, 0), (0, 0, 0, 0)] [0, 0]", "[12, 12]", "[(1, 2, 3, 4), (1, 2, 3, 4)]"]
