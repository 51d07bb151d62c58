import random
from unittest import mock

import commands
import networkx as nx
import pytest

from grape.engine.observers.timeline import Timeline
from grape.extensions.replication import lists
from grape.jobs.query import query_job
from grape.options import QueryOptions
from grape.request import GraphRequest

GRAPH = nx.gnm_random_graph(300, 700, seed=1, directed=True)
_random = random.Random(1)
QUERIES = [
    (int(_random.paretovariate(0.5)) % 300, _random.choice([0, 1, 2, 3, 10**9]), _random.randrange(3))
    for _ in range(300)
]


def _query(comm, options):
    graph = GraphRequest.of(GRAPH, partitioner="hash", fragments=5)
    with mock.patch.object(lists, "REMEMBERED", options.pop("remembered", lists.REMEMBERED)):
        return query_job(graph, QueryOptions("q.csv", **options), Timeline(comm)).stats


def query(ranks=3, **options):
    commands.write("q.csv", "source,hops,window\n" + "".join("{},{},{}\n".format(*row) for row in QUERIES))
    return commands.on_ranks(_query, ranks, {"batch": 7, "block": 8, "output": "out.csv", **options})


def reached(source, hops):
    return nx.single_source_shortest_path_length(GRAPH, source, hops)


@pytest.mark.parametrize("strategy", ["never", "always", "optimal", "ski-rental", "last-partition", "last-threshold"])
def test_answers_are_networkx_s_and_the_trace_replays_to_the_bytes_that_were_spent(strategy):
    stats = query(replication=strategy, trace="trace.csv")
    assert commands.rows("out.csv")[1:] == [[str(s), str(h), str(len(reached(s, h)))] for s, h, _ in QUERIES]
    commands.grape("replicate", "trace.csv", "--strategies", strategy, "--json", "costs.json")
    assert commands.loaded("costs.json")[strategy] == stats["cost"] == stats["payload_bytes"] < stats["bytes_sent"]


def test_the_memory_cap_bounds_the_replicas():
    free, capped, none = (query(replication="always", memory=megabytes) for megabytes in (1, 0.0005, 0))
    assert free["replicas"] > capped["replicas"] > none["replicas"] == 0
    assert none["payload_bytes"] == query(replication="never")["payload_bytes"]


def test_forgetting_vertices_between_batches_changes_no_answer_and_no_cost():
    remembering, forgetting = query(), query(remembered=-1000)
    assert commands.rows("out.csv")[1:] == [[str(s), str(h), str(len(reached(s, h)))] for s, h, _ in QUERIES]
    assert forgetting["cost"] == remembering["cost"] and forgetting["bytes_sent"] > remembering["bytes_sent"]


@pytest.mark.parametrize("ranks", [1, 3])
def test_the_vertices_themselves_are_listed_on_request(ranks):
    query(ranks, neighborhoods=True)
    listed = sorted((int(number), int(vertex)) for number, _, _, vertex in commands.rows("out.csv")[1:])
    assert listed == [(n, v) for n, (s, h, _) in enumerate(QUERIES, 1) for v in sorted(reached(s, h))]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("source,hops\nJavert,1\nNobody,1\n", "line 3"),
        ("Source;Hops\nJavert;-1\n", "line 2"),
        ("source,depth\nJavert,1\n", "hops"),
    ],
)
def test_a_bad_query_is_refused_before_any_work(text, cause):
    assert cause in commands.refused("query", "lesmis", commands.write("q.csv", text))
