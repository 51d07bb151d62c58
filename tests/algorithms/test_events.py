"""`arrival` and `degree` on logs of events, run afresh and kept current."""

import datetime
import math
import random

import commands
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from graphs import cuts, graphs
from hypothesis import given
from hypothesis import strategies as st

import grape
from grape.tools.checking.built_in_oracles import ORACLES

pytestmark = pytest.mark.filterwarnings("ignore:it is time to partition again")
COLUMNS = ["source", "target", "weight", "time"]
CALLS = "from,to,when\na,b,2024-05-02\nb,c,2024-05-01\nb,c,2024-05-02\nc,d,\nc,e,2024-05-03 09:30\n"


def events(generator, count, vertices, hours):
    return [
        (*generator.choices(range(vertices), k=2), generator.randrange(1, 9), generator.choice(hours))
        for _ in range(count)
    ]


def whole(log, directed, nodes=()):
    graph = nx.empty_graph(nodes, nx.MultiDiGraph if directed else nx.MultiGraph)
    graph.add_edges_from((u, v, {"weight": weight, "time": time}) for u, v, weight, time in log)
    return graph


@given(graph=graphs(), cut=cuts)
def test_degrees_and_strengths_are_networkx_s_on_any_partition(graph, cut):
    expected = ORACLES["degree"](graph)
    assert grape.run("degree", graph, **cut).to_dict() == {v: pytest.approx(row) for v, row in expected.items()}


def test_repeats_add_to_the_strength_and_to_the_degree_only_if_they_are_kept():
    log = pd.DataFrame([(1, 2, 5), (1, 2, 4), (1, 3, 1)], columns=COLUMNS[:3])
    assert grape.run("degree", log).to_dict()[1] == {"degree": 2, "strength": 10}
    assert grape.run("degree", log, repeats="keep").to_dict()[1] == {"degree": 3, "strength": 10}


@given(seed=st.integers(0, 999), directed=st.booleans(), start=st.none() | st.integers(-4, 6), cut=cuts)
def test_arrivals_are_those_of_the_definition_on_any_partition(seed, directed, start, cut):
    generator = random.Random(seed)
    log = events(generator, generator.randint(1, 60), 14, [*range(-3, 6), 0.5, math.nan])
    found = grape.run(
        "arrival", pd.DataFrame(log, columns=COLUMNS), source=log[0][0], start=start, directed=directed, **cut
    )
    assert found.to_dict() == ORACLES["arrival"](whole(log, directed), log[0][0], "time", start)


def test_dates_come_back_as_dates_on_ranks():
    job = ["run", "arrival", commands.write("calls.csv", CALLS), "--directed", "--source", "a", "--time-column", "when"]
    commands.grape(*job, "--output", "out.csv", "--partitioner", "hash", ranks=2)
    found = pd.read_csv("out.csv", index_col="vertex")["arrival"]
    expected = ["2024-05-01", "2024-05-02", "2024-05-02", None, "2024-05-03 09:30"]
    assert [*map(pd.Timestamp, found)] == [*map(pd.Timestamp, expected)]


@pytest.mark.parametrize(
    "start", ["2024-05-02T02:00+02:00", datetime.date(2024, 5, 2), np.datetime64("2024-05-02", "ns")], ids=repr
)
def test_a_start_can_be_any_kind_of_date(start):
    found = grape.run(
        "arrival", commands.write("calls.csv", CALLS), source="b", time_column="when", start=start
    ).to_dict()
    assert found["a"] == found["b"] == datetime.datetime(2024, 5, 2) and found["d"] is None


@pytest.mark.parametrize(
    ("last", "flags", "cause"),
    [
        ("", ["--start", "5"], "--start must be a date"),
        ("", ["--time-column", "whem"], "when"),
        ("", ["--repeats", "sum"], "time of every edge"),
        ("e,f,noon\n", [], "has text"),
        ("e,f,9999-12-31\n", [], "after 2255"),
    ],
)
def test_times_that_cannot_be_used_are_refused(last, flags, cause):
    path = commands.write("calls.csv", CALLS + last)
    assert cause in commands.refused("run", "arrival", path, "--time-column", "when", "--fragments", 3, *flags)


@pytest.mark.parametrize(("ranks", "shuffle"), [(2, "plain"), (3, "coded"), (3, "replicated")])
def test_arrival_resumes_on_other_ranks_with_any_shuffle(ranks, shuffle):
    log = [(u, u + step, 1, u // 2) for u in range(30) for step in (1, -2)]
    pd.DataFrame(log, columns=COLUMNS).to_csv("log.csv", index=False)
    job = {"source": 0, "directed": True, "fragments": 4, "partitioner": "hash", "checkpoint": "saved"}
    with pytest.raises(grape.NoConvergence):
        grape.run("arrival", "log.csv", checkpoint_every=1, max_supersteps=4, **job)
    result = commands.run_on(ranks, "arrival", "log.csv", resume=True, shuffle=shuffle, **job)
    assert result.stats["resumed_from"] > 1
    assert result.to_dict() == ORACLES["arrival"](whole(log, True), 0, "time", None)


def follow_a_window(comm, directed, has_dates):
    """Each day brings rows, some of them late, and the oldest go."""

    def time_of(hour):
        return datetime.datetime(2024, 1, 1) + datetime.timedelta(hours=hour) if has_dates else hour

    def table(rows):
        return pd.DataFrame([(*row[:3], time_of(row[3])) for row in rows], columns=COLUMNS)

    generator, never = random.Random(comm.size), None if has_dates else math.inf
    log = events(generator, 50, 20, range(12))
    source, nodes = log[0][0], {end for row in log for end in row[:2]}
    with grape.load(table(log), directed=directed, repeats="keep", fragments=3, partitioner="hash") as graph:
        degrees = graph.watch("degree")
        arrivals = {
            None: graph.watch("arrival", source=source),
            4: graph.watch("arrival", source=source, start=time_of(4)),
        }
        for day in range(8):
            before = {query: query.result.to_dict() for query in (degrees, *arrivals.values())}
            log.sort(key=lambda row: row[3])
            added = events(generator, 8, 20 + day, range(-9 if day == 5 else day, 12 + day))
            graph.update(remove=table(log[:7]), add=table(added))
            log, nodes = log[7:] + added, nodes | {end for row in added for end in row[:2]}
            assert degrees.result.to_dict() == ORACLES["degree"](whole(log, directed, nodes))
            for start, query in arrivals.items():
                hours = ORACLES["arrival"](whole(log, directed, nodes), source, "time", start)
                assert query.result.to_dict() == {v: time_of(h) if h < math.inf else never for v, h in hours.items()}
            for query, former in before.items():
                present = query.result.to_dict()
                assert query.changes.to_dict() == {v: x for v, x in present.items() if former.get(v, "new") != x}
        return [batch["incremental"] for query in before for batch in query.result.stats["batches"]]


@pytest.mark.parametrize(("directed", "has_dates", "ranks"), [(True, True, 2), (False, False, 2), (True, False, 1)])
def test_both_are_repaired_as_a_window_slides_over_a_log(directed, has_dates, ranks):
    assert all(commands.on_ranks(follow_a_window, ranks, directed, has_dates))
