import shutil

import commands
import networkx as nx
import numpy as np
import pytest

import grape

PATH = nx.path_graph(6, nx.DiGraph)
THIRDS = {"fragments": 3, "partitioner": "range", "balance": "vertices"}


class Relay(grape.Algorithm):
    """Passes a token along the fragments in a named phase, and then in its own IncEval. It notes each call."""

    token = grape.Variable(np.int64, 0, grape.MAX, one_way=True)

    def note(self, g, what):
        self.calls.append(f"{g.superstep} {what}")

    def peval(self, g):
        self.calls = []
        g.then(self.start)

    def start(self, g):
        self.note(g, "start")
        self.token = g.number == 0
        g.converge(self.pass_on, then=self.start_over)

    def pass_on(self, g, changed):
        self.note(g, "pass_on")
        self.token = self.token[changed].max()

    def start_over(self, g):
        self.note(g, "start_over")
        self.token = 2 if g.number == 0 else 1
        if g.number == 2:
            g.then(self.alone)

    def alone(self, g):
        self.note(g, "alone")

    def inceval(self, g, changed):
        self.note(g, "inceval")
        self.token = self.token.max()

    def next_phase(self, g):
        self.note(g, "next_phase")
        return False

    def partial(self, g):
        return self.calls


CALLS = [
    ["1 start", "4 start_over", "5 inceval", "7 next_phase"],
    ["1 start", "2 pass_on", "4 start_over", "5 inceval", "7 next_phase"],
    ["1 start", "3 pass_on", "4 start_over", "5 alone", "6 inceval", "7 next_phase"],
]


@pytest.mark.parametrize(("ranks", "shuffle"), [(1, "plain"), (4, "plain"), (3, "coded")])
def test_named_methods_stand_in_for_inceval_and_next_phase_until_they_are_done(ranks, shuffle):
    assert commands.run_on(ranks, Relay, PATH, shuffle=shuffle, **THIRDS).value == CALLS


def test_named_methods_survive_a_checkpoint_after_any_superstep():
    job = {"checkpoint": "saved", "checkpoint_every": 1, **THIRDS}
    for after in range(1, 7):
        shutil.rmtree("saved", ignore_errors=True)
        with pytest.raises(grape.NoConvergence):
            grape.run(Relay, PATH, max_supersteps=after, **job)
        result = grape.run(Relay, PATH, resume=True, **job)
        assert (result.stats["resumed_from"], result.value) == (after, CALLS)


class Levels(grape.Algorithm):
    """Has no IncEval, though it gets news."""

    _mark = grape.Variable(np.int64)

    def peval(self, g):
        self.calls = 0
        g.converge(self.inceval, then=self.finish)
        if g.level == 0:
            g.contract(g.index // 2 * 2)
            g.then(self.after_expand)

    def expand(self, g, above):
        self.calls = above["calls"][0] * 10 + 1

    def after_expand(self, g):
        self.calls = self.calls * 10 + 2

    def finish(self, g):
        self.calls = self.calls * 10 + 3
        self._mark = 1

    def table(self, g):
        return {"calls": np.full(g.inner, self.calls)}


def test_each_level_has_its_own_steps_and_they_wait_for_a_contraction():
    assert set(grape.run(Levels, PATH, **THIRDS).to_dict().values()) == {3123}


class CountedRepair(grape.Repair):
    def take_over(self, g, table, variables):
        self.batches = 0

    def repair(self, g, edits):
        g.again()

    def inceval(self, g, changed):
        g.converge(self.inceval, then=self.count)

    def count(self, g):
        self.batches += 1
        g.converge(self.never)

    def never(self, g, changed):
        raise AssertionError("this phase outlived its batch")

    def table(self, g):
        return {"batches": np.full(g.inner, self.batches)}


class Counted(grape.Algorithm):
    batches = grape.Variable(np.int64)

    def peval(self, g):
        pass

    def repairer(self):
        return CountedRepair


def test_a_repair_starts_each_batch_with_its_own_inceval():
    with grape.load(nx.path_graph(200), fragments=2) as graph:
        counted = graph.watch(Counted)
        graph.update(add=[(0, 2)])
        graph.update(add=[(0, 3)])
        assert set(counted.result.to_dict().values()) == {2}


@pytest.mark.parametrize(
    ("step", "message"),
    [(lambda self: lambda g: None, "must be a method"), (lambda self: self.lazy, "lazy must be a plain method")],
)
def test_what_cannot_be_called_by_its_name_is_refused(step, message):
    class Wrong(grape.Algorithm):
        def peval(self, g):
            g.then(step(self))

        def lazy(self, g):
            yield

    with pytest.raises(grape.PluginError, match=message):
        grape.run(Wrong, PATH)


def test_a_fault_and_an_endless_loop_name_their_cause():
    class Endless(grape.Algorithm):
        last: int

        def peval(self, g):
            g.then(self.divide)

        def divide(self, g):
            self.share = 1 / (self.last - g.superstep)
            g.then(self.divide)

    with pytest.raises(grape.PluginError, match="in divide on fragment 0, superstep 3"):
        grape.run(Endless, PATH, last=3)
    with pytest.raises(grape.NoConvergence, match=r"keeps calling g.then\(\)"):
        grape.run(Endless, PATH, last=0, max_supersteps=5)
