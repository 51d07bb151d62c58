from pathlib import Path
from unittest import mock

import commands
import networkx as nx
import pyarrow.csv
import pyarrow.parquet as pq
import pytest

import grape
from grape.atomic import atomic_file

IDS = sorted(["a,b", 'say "hi"', "two\nlines", " padded ", "=1+1", "-5", "@x", "#tag", "東京", "back\\slash"])


@pytest.mark.parametrize("ranks", [1, 3])
def test_any_id_survives_every_format(ranks):
    def written(name, **options):
        return commands.run_on(ranks, "bfs", nx.path_graph(IDS), output=name, **options).notes

    assert "--exact-ids" in written("safe.csv")[-1]
    assert [row[0] for row in commands.rows("safe.csv")[1:]] == [f"'{v}" if v[0] in "=@" else v for v in IDS]
    written("exact.csv", exact_ids=True), written("out.json"), written("out.parquet")
    expected = [{"vertex": v, "hops": hops} for hops, v in enumerate(IDS)]
    assert commands.loaded("out.json") == pq.read_table("out.parquet").to_pylist() == expected
    assert grape.run("degrees", nx.empty_graph(IDS), vertices="exact.csv").value == {0: len(IDS)}


@pytest.mark.parametrize(
    ("algorithm", "name", "text"),
    [
        ("sssp", "o.csv", "vertex,distance\n1,0\n2,0.1\n3,inf\n"),
        ("sssp", "o.txt", "1 0\n2 0.1\n3 Infinity\n"),
        ("bfs", "o.CSV", "vertex,hops\n1,0\n2,1\n3,inf\n"),
        ("bfs", "o.txt", "1 0\n2 1\n3 9223372036854775807\n"),
        ("degrees", "o.csv", "key,value\n1,2\n2,1\n"),
    ],
)
def test_each_format_has_its_spelling(algorithm, name, text):
    commands.grape("run", algorithm, commands.write("g.txt", "1 2 0.1\n3 2 1\n"), "--directed", "--output", name)
    assert Path(name).read_text() == text


def test_rows_stay_in_order_across_batches(monkeypatch):
    monkeypatch.setattr("grape.results.tables.BATCH_ROWS", 7)
    grape.run("wcc", nx.empty_graph(30), fragments=4, partitioner="hash", output="o.json")
    assert commands.loaded("o.json") == [{"vertex": v, "component": v} for v in range(30)]


def test_a_failed_write_leaves_the_old_file_and_nothing_else():
    commands.write("out.csv", "old")
    with pytest.raises(KeyError), atomic_file("out.csv") as file:
        file.write(b"new")
        raise KeyError
    assert [path.read_text() for path in Path().iterdir()] == ["old"]


@pytest.mark.parametrize(
    ("output", "cause"), [("no/out.csv", "does not exist"), ("out.xlsx", "must end in"), ("g.txt", "input")]
)
def test_an_output_that_cannot_be_written_is_refused_before_the_graph_is_read(output, cause):
    assert cause in commands.refused("run", "sssp", commands.write("g.txt", "damaged"), "--output", output)


@pytest.mark.parametrize(
    "words",
    [
        ["run", "wcc", "g.e", "--stats", "g.v"],
        ["run", "wcc", "g.e", "--partitioner", "other.csv", "--output", "other.csv"],
        ["query", "g.e", "q.csv", "--vertices", "other.csv", "--output", "other.csv"],
        ["run", "wcc", "parts", "--output", "parts/out.csv"],
    ],
)
def test_an_output_never_replaces_or_joins_an_input(words):
    for name in ("g.e", "g.v", "q.csv", "other.csv", "parts/0.csv"):
        commands.write(name, "1,1\n")
    assert "input" in commands.refused(*words)


def test_replacing_an_output_keeps_its_mode():
    for name in ("o.csv", "s.json"):
        Path(commands.write(name, "old")).chmod(0o640)
    grape.run("wcc", output="o.csv", stats="s.json")
    assert [Path(name).stat().st_mode & 0o777 for name in ("o.csv", "s.json")] == [0o640, 0o640]
    assert commands.rows("o.csv")[0] == ["vertex", "component"]


def _write_in_small_turns(comm, name):
    taken, gatherv = [], comm.gatherv

    def watched(rows, root=0):
        taken.append((gathered := gatherv(rows, root=root)).nbytes)
        return gathered

    with (
        mock.patch("grape.results.tables.BATCH_ROWS", 7),
        mock.patch("grape.results.writing.blocks.TURN_BYTES", 10),
        mock.patch.object(comm, "gatherv", watched),
    ):
        grape.run("wcc", nx.empty_graph(range(100, 400, 3)), partitioner="hash", output=name, gather=False)
    return max(taken, default=0)


@pytest.mark.parametrize("name", ["o.csv", "o.parquet"])
def test_the_first_rank_takes_in_one_bounded_turn_at_a_time(name):
    assert commands.on_ranks(_write_in_small_turns, 3, name) <= 7 * len("100,100\n")
    table = pq.read_table(name) if name == "o.parquet" else pyarrow.csv.read_csv(name)
    assert table.to_pylist() == [{"vertex": v, "component": v} for v in range(100, 400, 3)]
