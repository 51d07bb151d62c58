import networkx as nx
import numpy as np
import pytest

import grape

CYCLE = nx.cycle_graph(12)


@grape.kernel
def add_up_to_one(a, b):
    return min(a + b, 1.0)


def exposure(**declared):
    class Exposure(grape.Algorithm):
        rounds: int
        dose = grape.Variable(np.float64, 0.0, add_up_to_one, **declared)

        def peval(self, g):
            self.inceval(g, None)

        def inceval(self, g, changed):
            if g.superstep < self.rounds:
                for u in range(g.inner):
                    self.dose[g.neighbors(u)] += 0.125
                g.again()

    return Exposure


@pytest.mark.parametrize("one_way", [False, True])
def test_a_wrong_guess_stops_the_run_before_a_value_counts_twice(one_way):
    with pytest.raises(grape.GrapeError, match="idempotent=False"):
        grape.run(exposure(one_way=one_way), CYCLE, rounds=2, fragments=5, partitioner="hash")


@pytest.mark.parametrize("fragments", [1, 2, 5])
def test_a_wrong_guess_that_does_no_harm_and_a_declared_rule_give_the_right_answer(fragments):
    cut = {"fragments": fragments, "partitioner": "hash"}
    assert grape.run(exposure(), CYCLE, rounds=1, **cut).to_dict() == dict.fromkeys(CYCLE, 0.25)
    assert grape.run(exposure(idempotent=False), CYCLE, rounds=2, **cut).to_dict() == dict.fromkeys(CYCLE, 0.5)
