import re
from pathlib import Path

import commands
import networkx as nx
import numpy as np
import pytest
from graphs import graphs
from hypothesis import given

import grape
from grape.tools.comparing.advice import partitioner_advice
from grape.tools.comparing.timing import Timing


class Thirds(grape.Partitioner):
    def assign(self, g):
        return np.arange(g.vertices) % 3


@given(graph=graphs())
def test_the_figures_follow_their_definitions(graph):
    (row,) = grape.compare(graph, fragments=3, partitioners=[Thirds]).rows
    owner = {v: number % 3 for number, v in enumerate(sorted(graph))}
    copies = {(owner[u], v) for u in graph for v in graph[u] if owner[u] != owner[v]}
    assert row["edge_cut"] == sum(owner[u] != owner[v] for u, v in graph.edges)
    assert row["communication_volume"] == sum(
        len({owner[u] for u in nx.all_neighbors(graph, v)} - {owner[v]}) for v in graph
    )
    assert row["outer_per_vertex"] * len(graph) == pytest.approx(len(copies)) == np.sum(row["traffic"])
    weights = np.bincount([owner[v] for v in graph], [1 + graph.degree[v] for v in graph])
    assert row["edge_imbalance"] == pytest.approx(3 * weights.max() / weights.sum())


def test_a_partitioner_that_raises_or_would_not_fit_is_skipped_and_the_others_stand():
    commands.grape("new", "mine.py", "--kind", "partitioner")
    head = "import grape\nclass P(grape.Partitioner):\n"
    commands.write("broken.py", f"{head}    def assign(self, g): return 1 / 0\n")
    commands.write("huge.py", f"{head}    bytes_per_edge = 10**13\n")
    flags = [
        "--fragments",
        4,
        "--partitioners",
        "broken.py,mine.py,huge.py",
        "--algorithm",
        "sssp",
        "--source",
        "Javert",
    ]
    assert "Recommended: mine.py" in commands.grape("compare", "lesmis", *flags, "--json", "rows.json", ranks=2)
    broken, mine, huge = commands.loaded("rows.json")
    assert "ZeroDivisionError" in broken["skipped"] and "would need" in huge["skipped"] and mine["bytes_sent"] > 0


def test_answers_that_disagree_are_an_error():
    class Sizes(grape.Algorithm):
        size = grape.Variable(np.int64)

        def peval(self, g):
            self.size[: g.inner] = g.size

        def inceval(self, g, changed):
            pass

    with pytest.raises(grape.GrapeError, match="disagree"):
        grape.compare(fragments=2, partitioners=["hash", "range"], algorithm=Sizes)


def row_of(name, fragments=4, seconds=(0, 0, 0), evaluate=None, volume=100, largest=100):
    row = {"partitioner": name, "fragments": fragments, "communication_volume": volume, "largest_fragment": largest}
    return (
        row
        | Timing(*seconds).as_cells("seconds")
        | (Timing(*evaluate).as_cells("evaluate_seconds") if evaluate else {})
    )


def recommended(rows):
    return [row["partitioner"] for row in rows if row["recommended"]]


def test_the_advice_gives_the_break_even_and_the_best_count():
    times = [("hash", 2, 0, 9), ("hash", 4, 0, 5), ("metis", 4, 10, 2), ("hash", 8, 0, 4), ("metis", 8, 12, 1.9)]
    rows = [row_of(name, count, [seconds] * 3, [evaluate] * 3) for name, count, seconds, evaluate in times]
    counts, choice, _, break_even = partitioner_advice(rows, "sssp", 8)
    assert "stop helping after 4" in counts and "hash at 4 fragments for one" in choice and "after 4 runs" in break_even
    assert [row["recommended"] for row in rows] == [False, True, True, False, False]


def test_a_gain_within_the_spread_is_not_advised_and_one_beyond_it_has_a_range():
    rows = [row_of("range", evaluate=(5, 4, 6)), row_of("metis", seconds=(10, 9, 12), evaluate=(3, 2, 4.5))]
    assert "cannot decide which is best for many runs" in partitioner_advice(rows, "sssp", 4)[-1]
    assert recommended(rows) == ["range"] and rows[1]["pays_after_runs"] is None
    rows[1]["evaluate_seconds_range"] = [2, 3]
    assert "after 3 to 12 runs" in partitioner_advice(rows, "sssp", 4)[-1]


def test_noise_that_hides_a_large_difference_is_no_tie():
    noisy, quick = row_of("metis", evaluate=(3, 1, 4), volume=5), row_of("hash", evaluate=(1, 0.9, 1.2))
    (advice,) = partitioner_advice([noisy, quick], "sssp", 4)
    assert "cannot decide" in advice and "metis at 4 fragments took 1 to 4 s" in advice
    assert not recommended([noisy, quick])
    noisy["fragments"] = 2
    counts, choice, _ = partitioner_advice([noisy, quick], "sssp", 4)
    assert "cannot decide how many fragments" in counts and "hash at 4 fragments" in choice
    level = row_of("metis", evaluate=(1.1, 1, 4), volume=5)
    assert "No other makes sssp clearly faster" in partitioner_advice([level, quick], "sssp", 4)[0]
    assert recommended([level, quick]) == ["metis"]


def test_the_advice_says_why_less_volume_lost():
    rows = [row_of("metis", volume=50, largest=160), row_of("ldg", volume=80), row_of("hash", volume=200)]
    choice, why, _ = partitioner_advice(rows, None, 4)
    assert recommended(rows) == ["ldg"] and "least volume of the even partitions, 80" in choice and "metis (160)" in why
    assert "ldg at 4 fragments" in choice
    rows[1] |= Timing(3, 3, 3).as_cells("seconds")
    rows.append(row_of("range", volume=83))
    assert "faster than ldg" in partitioner_advice(rows, None, 4)[0] and recommended(rows) == ["range"]


def test_the_table_marks_the_winner_defines_its_columns_and_says_that_the_answers_agreed(monkeypatch):
    monkeypatch.setattr("grape.tools.comparing.timing.Timing", lambda *measured: Timing(1, 1, 1))
    flags = ["--fragments", "2,3", "--partitioners", "hash,metis:tries=1", "--algorithm", "dijkstra", "--source", 0]
    printed = commands.grape("compare", "karate", *flags, "--directed", "--report", "r.html", "--json", "rows.json")
    winner = recommended(commands.loaded("rows.json"))[0]
    assert f"\n{winner} *" in printed and f"Recommended: {winner}" in printed and "±" in printed
    assert "All 4 answers of dijkstra agreed" in printed and re.search(r"\nlargest +the largest fragment", printed)
    report = Path("r.html").read_text()
    assert "directed, as asked" in report and "--directed --partitioners hash,metis:tries=1 --fragments 2,3" in report
    scatter, cuts, *_, lines = re.findall(r"(?s)<svg.*?</svg>", report.split("Traffic between")[0])
    assert 'id="recommended"' in scatter and len(re.findall(r"k=\d( \*)?</text>", cuts)) == 4
    assert ">hash</text>" in lines and ">metis:tries=1</text>" in lines


def _shuffles(comm):
    return grape.compare("kron:12", shuffles=True, partitioner="hash")


def test_shuffles_stand_side_by_side_with_the_model_marked():
    comparison = commands.on_ranks(_shuffles, 3)
    plain, replicated, coded = comparison.to_pandas()["bytes_sent"]
    assert coded < 0.7 * min(plain, replicated) and "Model, not a measurement" in repr(comparison)
