import re

import commands
import numpy as np
import pytest

import grape
from grape.tools.capacity import GraphSize, rank_bytes, ranks_needed

LARGE = GraphSize(500_000_000, 10_000_000_000)


def test_the_model_foretells_a_real_run_s_memory_within_a_factor_of_two():
    def measured_and_modelled(graph):
        printed, status = commands.python("-m", "grape", "run", "wcc", graph, "--stats", "stats.json")
        assert status == 0, printed
        stats = commands.loaded("stats.json")
        return np.array([stats["peak_rss_mb"] * 2**20, rank_bytes(GraphSize(stats["vertices"], stats["edges"]), 1)])

    grape.run("wcc", "road:300")  # compiling takes memory too
    measured, modelled = measured_and_modelled("road:1200") - measured_and_modelled("road:300")
    assert modelled / 2 < measured < modelled * 2


@pytest.mark.parametrize(("memory", "ranks"), [(17.7e9, 64), (1.64e9, 1024)])
def test_the_ranks_that_are_needed_are_those_of_the_manual_s_table_within_a_tenth(memory, ranks):
    assert ranks_needed(LARGE, memory) == pytest.approx(ranks, rel=0.1)


def test_no_number_of_ranks_fits_in_less_than_an_idle_one():
    assert ranks_needed(LARGE, 1e6) is None


def test_ids_in_a_useful_order_need_few_outer_copies():
    path = GraphSize(1_000_000, 999_999, spans=[0, 999_999])
    assert path.outer_copies(8) < 10 and GraphSize(1_000_000, 999_999).outer_copies(8) > 100_000


def test_info_says_how_many_ranks_a_graph_needs():
    assert re.search(r"needs +1 rank of 1 GB\n", commands.grape("info", "karate"))
    assert f"{ranks_needed(LARGE, 16e9):,} ranks of 16 GB" in commands.grape("info", "--size", "5e8,1e10")
    assert "--size takes" in commands.refused("info", "--size", "large")


def test_info_has_the_degrees_of_the_whole_graph():
    assert "least 1, median 3, mean 4.6, most 17" in commands.grape("info", "karate", ranks=2)
