import commands
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grape.extensions.replication.ledger import Ledger
from grape.extensions.replication.replay import replay
from grape.extensions.replication.strategies import Window, best_threshold

ONLINE = ["never", "always", "ski-rental", "last-partition", "last-threshold", "classifier", "hybrid"]
HEADER = "window,partition,partition_bytes,result_bytes\n"
requests = st.lists(st.tuples(st.integers(0, 4), st.integers(0, 60)), min_size=1, max_size=30)


def window_of(rows, factor=1.0):
    partitions, sizes = np.array(rows).T
    return Window(partitions, factor * 25.0 * partitions, sizes.astype(float))


@settings(max_examples=200)
@given(trace=st.lists(requests, min_size=1, max_size=3), factor=st.sampled_from([0, 0.5, 1, 4]))
def test_optimal_is_the_cheaper_choice_for_each_partition_and_ski_rental_is_within_twice(trace, factor):
    windows = [window_of(rows, factor) for rows in trace]
    best = sum(min(factor * 25 * p, sum(s for q, s in rows if q == p)) for rows in trace for p in range(5))
    assert replay(windows, "optimal") == best <= replay(windows, "ski-rental") <= 2 * best


@given(rows=requests)
def test_last_threshold_picks_a_threshold_that_none_beats(rows):
    window = window_of(rows)

    def bill(threshold):
        ledger = Ledger("last-threshold", 0)
        ledger.open(None)
        ledger.strategy._threshold = threshold
        ledger.serve(zip(window.partitions, window.costs, window.costs, window.sizes))
        return ledger.cost

    assert bill(best_threshold(window)) <= min(map(bill, [*np.arange(0, 8, 0.01), np.inf]))


def steady(seed):
    """Partitions 0 to 9 are hot in every window, and the rest are asked for about once."""
    random = np.random.default_rng(seed)
    partitions = random.permutation(np.r_[np.repeat(np.arange(10), 40), random.integers(10, 400, 200)])
    return Window(partitions, np.full(600, 100.0), random.integers(5, 20, 600).astype(float))


@pytest.mark.parametrize("name", ONLINE)
def test_no_online_strategy_can_see_the_future(name, monkeypatch):
    def first_decisions(windows):
        decisions, serve = [], Ledger.serve
        with monkeypatch.context() as patch:
            patch.setattr(Ledger, "serve", lambda self, rows: decisions.extend(serve(self, [row]) for row in rows))
            replay(windows, name)
        return decisions[: 2 * 600 + 100]

    past, now, other = [steady(1), steady(2)], steady(3), steady(4)
    changed = Window(
        np.r_[now.partitions[:100], other.partitions[100:] + 20],
        now.costs,
        np.r_[now.sizes[:100], other.sizes[100:] * 50],
    )
    assert first_decisions([*past, now]) == first_decisions([*past, changed, steady(5)])


def test_learning_beats_ski_rental_on_steady_demand_and_is_seeded():
    windows = [steady(seed) for seed in range(8)]
    assert replay(windows, "hybrid") == replay(windows, "hybrid") < 0.85 * replay(windows, "ski-rental")
    assert replay(windows, "classifier") < replay(windows, "ski-rental")


def test_a_trace_as_a_spreadsheet_saves_it_with_a_user_s_strategy_and_a_plot():
    commands.write("t.csv", "Trace;;;\nResult Bytes;Window;Partition;Partition Bytes\n2,5;may;a;4\n;;;\n3;may;a;4\n")
    commands.write(
        "second.py", "import grape\nclass S(grape.Strategy):\n    def replicate(self, *seen): return seen[-1] == 1\n"
    )
    commands.grape("replicate", "t.csv", "--strategies", "second.py", "--json", "costs.json", "--plot", "p.svg")
    assert commands.loaded("costs.json") == {"never": 5.5, "always": 4, "optimal": 4, "second.py": 6.5}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"{HEADER}1,a,5,-1\n", "line 2"),
        (f"{HEADER}1,a,5,1\n1,,5,1\n", "line 3"),
        ("window,partition\n1,a\n", "partition_bytes"),
    ],
)
def test_a_bad_trace_is_refused(text, cause):
    assert cause in commands.refused("replicate", commands.write("t.csv", text))
