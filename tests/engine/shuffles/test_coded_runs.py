import os

import commands
import numpy as np
import pytest
from graphs import ALGORITHMS, NEED_OTHER_GRAPHS

import grape
from grape.engine import evaluation
from grape.engine.shuffles.tradeoff import Cluster
from grape.jobs.coding import execute
from grape.plugin import registry
from grape.results.agreement import difference


def test_no_built_in_is_left_out():
    plugins = {name: registry.registered("algorithm", name) for name in registry.names("algorithm")}
    ours = {name: plugin for name, plugin in plugins.items() if plugin.__module__.startswith("grape_algorithms.")}
    algorithms = {name for name, plugin in ours.items() if issubclass(plugin, grape.Algorithm)}
    assert algorithms == ALGORITHMS.keys() | NEED_OTHER_GRAPHS


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_every_built_in_gives_one_process_s_answer_on_ranks_with_any_shuffle(algorithm):
    options = {"fragments": 7, "partitioner": "hash", "listing": True, "copy_graph": False, **ALGORITHMS[algorithm]}
    expected = grape.run(algorithm, "kron:6", **options)
    wider = [(5, "coded", 2), (5, "coded", 3), (5, "replicated", 1)]  # the algorithms take these in turn
    for ranks, shuffle, replicas in ((3, "plain", 1), (3, "coded", 2), wider[list(ALGORITHMS).index(algorithm) % 3]):
        result = commands.run_on(ranks, algorithm, "kron:6", shuffle=shuffle, replicas=replicas, **options)
        assert difference(expected, result, 1e-7) is None
        assert result.stats["supersteps"] == expected.stats["supersteps"]


@pytest.mark.parametrize(("ranks", "replicas"), [(3, 2), (5, 4)])
def test_one_group_sends_one_rth_of_the_bytes(ranks, replicas):
    job = {"algorithm": "pagerank", "graph": "kron:14", "iterations": 3, "partitioner": "hash"}
    plain = commands.run_on(ranks, **job).stats
    coded = commands.run_on(ranks, shuffle="coded", replicas=replicas, **job).stats
    assert (
        coded["bytes_sent"] <= 1.1 * plain["bytes_sent"] / replicas and coded["bytes_delivered"] >= plain["bytes_sent"]
    )


class Spy:
    """Stands in for mpi4py's communicator, and counts what is handed to it for other ranks."""

    def __init__(self, real, tally):
        self._real, self._tally = real, tally

    def __getattr__(self, name):
        def call(*arguments, **keywords):
            rank, size = self._real.Get_rank(), self._real.Get_size()
            if name == "Iallreduce":
                self._tally += len(arguments[1][0])
            elif name == "Ialltoall":
                self._tally += arguments[0].nbytes // size * (size - 1)
            elif name == "Ialltoallv":
                self._tally += sum(arguments[0][1]) - arguments[0][1][rank]
            elif name == "Isend":
                self._tally += len(arguments[0][0])
            elif name == "Ibcast" and arguments[1] == rank:
                self._tally += len(arguments[0][0]) * np.array([1, size - 1])
            else:
                assert name in ("Ibcast", "Get_group", "Create_group", "Iprobe", "Probe", "Irecv")
            found = getattr(self._real, name)(*arguments, **keywords)
            return Spy(found, self._tally) if name == "Create_group" else found

        return call


def _spied_run(comm, options):
    tally, fixpoint, real, groups = np.zeros(2, np.int64), evaluation.fixpoint, comm._comm, comm._groups

    def spied(computation):
        comm._comm, comm._groups = Spy(real, tally), {}
        for observer in computation.observers:
            observer.is_due = lambda: False
        fixpoint(computation)
        comm._comm, comm._groups = real, groups

    evaluation.fixpoint = spied
    try:
        stats = grape.run("sssp", "kron:10", **options).stats
    finally:
        evaluation.fixpoint = fixpoint
    return [stats["bytes_sent"], stats["bytes_delivered"]], comm.allreduce(tally).tolist()


@pytest.mark.parametrize("shuffle", ["plain", "replicated", "coded"])
def test_the_reported_bytes_are_those_handed_to_mpi(shuffle):
    reported, handed = commands.on_ranks(_spied_run, 5, {"shuffle": shuffle})
    assert reported == handed and handed[0] > 0


def test_replicas_that_disagree_stop_the_run():
    class Fickle(grape.Algorithm):
        value = grape.Variable(np.int64, 0, grape.MAX)

        def peval(self, g):
            self.value = os.getpid()

    with pytest.raises(grape.GrapeError, match="disagree"):
        commands.run_on(3, Fickle, shuffle="coded")


def _execute(comm):
    return execute(Cluster(5, 3, 23, 7), 250, comm)


def test_a_schedule_measures_the_same_with_a_server_on_each_rank():
    assert commands.on_ranks(_execute, 5) == commands.on_ranks(_execute, 1)
