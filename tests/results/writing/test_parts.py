from pathlib import Path

import commands
import networkx as nx
import pyarrow.parquet as pq
import pytest

import grape

HOPS = nx.single_source_shortest_path_length(nx.les_miserables_graph(), "Valjean")


class FailsLate(grape.Algorithm):
    def peval(self, g):
        pass

    def listing(self, g):
        yield {"number": [g.number]}
        if g.number == 1:
            raise ValueError("too late")


def names(folder="."):
    return sorted(path.name for path in Path(folder).iterdir())


def test_each_rank_writes_its_own_rows():
    commands.run_on(3, "bfs", source="Valjean", partitioner="hash", output="o.parquet", parts=True)
    assert names() == ["o.parquet"] and names("o.parquet") == [f"part-0000{rank}.parquet" for rank in range(3)]
    assert all(0 < len(pq.read_table(path)) < len(HOPS) for path in Path("o.parquet").iterdir())
    rows = pq.read_table("o.parquet").to_pylist()
    assert len(rows) == len(HOPS) and {row["vertex"]: row["hops"] for row in rows} == HOPS


def test_a_rank_without_rows_writes_the_header_and_fewer_ranks_leave_no_old_part():
    commands.run_on(3, "bfs", source="Valjean", fragments=1, output="o.csv", parts=True)
    assert sorted(len(commands.rows(path)) for path in Path("o.csv").iterdir()) == [1, 1, 1 + len(HOPS)]
    Path("o.csv").chmod(0o750)
    commands.grape("run", "wcc", "--output", "o.csv", "--parts")
    assert names() == ["o.csv"] and names("o.csv") == ["part-00000.csv"]
    assert Path("o.csv").stat().st_mode & 0o777 == 0o750


def test_a_failure_on_one_rank_leaves_the_old_folder_and_nothing_else():
    commands.write("o.csv/part-00000.csv", "old")
    with pytest.raises(grape.PluginError, match="too late"):
        commands.run_on(3, FailsLate, output="o.csv", parts=True)
    assert names() == ["o.csv"] and [path.read_text() for path in Path("o.csv").iterdir()] == ["old"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--parts", "--output"),
        ("--parts --output mine.csv", "not a folder that --parts wrote"),
        ("--parts --output file.csv", "not a folder that --parts wrote"),
        ("--parts --output o.gexf", "must end in"),
        ("parts.csv --parts --output parts.csv", "input"),
        ("parts.csv/part-00000.csv --parts --output parts.csv", "input"),
        ("--parts --output parts.csv --stats parts.csv/s.json", "holds an input or an output"),
    ],
)
def test_parts_never_replace_what_they_did_not_write(words, cause):
    for name in ("mine.csv/notes.txt", "file.csv", "parts.csv/part-00000.csv"):
        commands.write(name, "1,2\n")
    assert cause in commands.refused("run", "wcc", *words.split())
