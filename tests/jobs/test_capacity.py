import re

import commands
import pytest

from grape.jobs.capacity import GraphSize, rank_bytes, ranks_needed

LARGE = GraphSize(500_000_000, 10_000_000_000)


@pytest.mark.parametrize("memory", [4e9, 16e9, 256e9])
def test_the_ranks_that_are_needed_hold_the_graph_and_much_fewer_do_not(memory):
    ranks = ranks_needed(LARGE, memory)
    assert rank_bytes(LARGE, ranks) <= memory < rank_bytes(LARGE, int(ranks / 1.2))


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
