import commands
import networkx as nx

from grape.frontends.python import tasks
from grape.jobs import short_runs
from grape.request import GraphRequest, RunRequest


def ranks_of_two_runs(comm, short_run, loading, algorithm, options):
    former, short_runs.SHORT_RUN, held = short_runs.SHORT_RUN, short_run, {}
    tasks.load(comm, held, GraphRequest.of(nx.path_graph("abcdef"), **loading), "graph")
    request = RunRequest.of(algorithm, tasks.HeldGraph("graph"), **options)
    results = [tasks.run(comm, held, request, True) for _ in range(2)]
    short_runs.SHORT_RUN = former
    if comm.rank == 0:
        assert all(result.to_dict() == results[0].to_dict() for result in results)
        assert all((short_runs.NOTE in result.notes) == (result.stats["ranks"] == 1) for result in results)
        return [result.stats["ranks"] for result in results]


def test_only_short_runs_with_the_same_answer_go_to_one_rank():
    assert commands.on_ranks(ranks_of_two_runs, 2, 100, {}, "bfs", {}) == [2, 1]
    for case in [
        (-100, {}, "bfs", {}),
        (100, {}, "pagerank", {}),
        (100, {}, "bfs", {"copy_graph": False}),
        (100, {"partitioner": "hash"}, "bfs", {}),
    ]:
        assert commands.on_ranks(ranks_of_two_runs, 2, *case) == [2, 2]
